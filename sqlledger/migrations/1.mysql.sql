CREATE TABLE IF NOT EXISTS ordo_ledger (
    name    VARBINARY(2600) PRIMARY KEY,
    version BIGINT     NOT NULL,
    number  BIGINT     NOT NULL,
    data    MEDIUMBLOB NOT NULL,
    updated BIGINT     NOT NULL,
    expires BIGINT     NOT NULL,
    INDEX ordo_ledger_expires (expires)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC;
