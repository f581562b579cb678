CREATE TABLE IF NOT EXISTS ordo_fence (
  resource text COLLATE "C" PRIMARY KEY,
  token    bigint NOT NULL
);
CREATE TABLE IF NOT EXISTS ordo_fence_watermark (
  id    integer PRIMARY KEY,
  token bigint NOT NULL
);
INSERT INTO ordo_fence_watermark VALUES (1, 0) ON CONFLICT DO NOTHING;
