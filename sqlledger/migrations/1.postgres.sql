CREATE TABLE IF NOT EXISTS ordo_ledger (
    name    text COLLATE "C" PRIMARY KEY,
    version bigint NOT NULL,
    number  bigint NOT NULL,
    data    text   NOT NULL,
    updated bigint NOT NULL,
    expires bigint NOT NULL
) WITH (fillfactor = 80);

CREATE INDEX IF NOT EXISTS ordo_ledger_expires ON ordo_ledger (expires) WHERE expires <> 0;

-- Both functions forbid sequential scans: a plan cached while the table was
-- small would otherwise go on reading all of it as it grows.

-- Returns the records that exist, and one of version 0 that carries the time.
CREATE OR REPLACE FUNCTION ordo_read(names text[]) RETURNS SETOF ordo_ledger
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM ordo_ledger WHERE name = ANY (names)
    UNION ALL
    SELECT '', 0, 0, '', floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint, 0;
END $$;

-- Applies swaps in the order given, and returns a 1 or a 0 for each.
CREATE OR REPLACE FUNCTION ordo_swap(
    names text[], olds bigint[], versions bigint[], numbers bigint[], datas text[], updateds bigint[], expiries bigint[]
) RETURNS text
LANGUAGE plpgsql SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    s record;
    applied text := '';
BEGIN
    -- For this transaction only. remote_apply is the one stronger level.
    IF current_setting('synchronous_commit') NOT IN ('on', 'remote_apply') THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    FOR s IN
        SELECT * FROM unnest(names, olds, versions, numbers, datas, updateds, expiries)
            AS swap (name, old, version, number, data, updated, expires)
    LOOP
        IF s.old = 0 THEN
            INSERT INTO ordo_ledger VALUES (s.name, s.version, s.number, s.data, s.updated, s.expires)
            ON CONFLICT DO NOTHING;
        ELSIF s.version = 0 THEN
            DELETE FROM ordo_ledger WHERE name = s.name AND version = s.old;
        ELSE
            UPDATE ordo_ledger
            SET version = s.version, number = s.number, data = s.data, updated = s.updated, expires = s.expires
            WHERE name = s.name AND version = s.old;
        END IF;
        applied := applied || FOUND::integer::text;
    END LOOP;
    RETURN applied;
END $$;
