-- A shard is one hash. A counter has two fields in it:
--
--   KEY    its head, which every take rewrites: the stamp, how many numbers are
--          left, when it was last used, the window's limit, and its low mark
--   KEY#   what only refills need; see steps.lua
--
-- No key has a '#'. Fields that start with one describe the shard; see bind.lua.
--
-- KEYS[1] is the shard. ARGV[1] is a packed header: the ledger's salt, the client's
-- time, and the arguments for each counter. The counters' keys are ARGV[2] and on.

local id, refusal = history()
if not id then
  return refusal
end

local ARGV, shard, pack, parse, call = ARGV, KEYS[1], struct.pack, struct.unpack, redis.call
local header = ARGV[1]
local salt, clock, argsAt = parse('<dc6', header)

-- 52 bits of the replication id: a number is compared without making a string.
local stamp = tonumber(string.sub(id, 1, 7), 16) * 2 ^ 24 + tonumber(string.sub(id, 8, 13), 16) + salt

