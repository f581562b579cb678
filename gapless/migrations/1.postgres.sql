-- A NULL number is a counter that has not started.
CREATE TABLE IF NOT EXISTS ordo_gapless (
    name   text COLLATE "C" PRIMARY KEY,
    number bigint
) WITH (fillfactor = 80);
