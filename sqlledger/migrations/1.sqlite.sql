CREATE TABLE IF NOT EXISTS ordo_ledger (
    name    TEXT PRIMARY KEY,
    version INTEGER NOT NULL,
    number  INTEGER NOT NULL,
    data    TEXT    NOT NULL,
    updated INTEGER NOT NULL,
    expires INTEGER NOT NULL
) WITHOUT ROWID;

CREATE INDEX IF NOT EXISTS ordo_ledger_expires ON ordo_ledger (expires) WHERE expires <> 0;
