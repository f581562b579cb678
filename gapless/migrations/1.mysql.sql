-- A NULL number is a counter that has not started.
CREATE TABLE IF NOT EXISTS ordo_gapless (
    name   VARBINARY(2600) PRIMARY KEY,
    number BIGINT
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC;

-- 4,096 rows, on which transactions queue to create a counter.
CREATE TABLE IF NOT EXISTS ordo_gapless_gates (gate SMALLINT PRIMARY KEY) ENGINE=InnoDB;

INSERT IGNORE INTO ordo_gapless_gates
WITH RECURSIVE digits (d) AS (SELECT 0 UNION ALL SELECT d + 1 FROM digits WHERE d < 63)
SELECT high.d * 64 + low.d FROM digits AS high, digits AS low ORDER BY 1;
