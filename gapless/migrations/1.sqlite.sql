-- A NULL number is a counter that has not started.
CREATE TABLE IF NOT EXISTS ordo_gapless (
    name   TEXT PRIMARY KEY,
    number INTEGER
) WITHOUT ROWID;
