-- The script serves one trip to one shard, KEYS[1]. A repeat is harmless.
--
-- ARGV[1]  packed: how many of the locks have only a release, whether a hidden
--          history is accepted, whether the client has met the shard, and how many
--          shards it counts; the id for each of those releases; then the requests
--          for each other lock: a verb (plus MORE if another follows) and terms
-- ARGV[2]  the start of the name of every wake-up channel
-- ARGV[3…] the locks' keys, in that order
--
-- This part releases the locks that nobody else wants, which needs neither the
-- time nor the stamp. If that was all, the reply is empty. Otherwise see trip.lua.

local ARGV, input, find, sub = ARGV, ARGV[1], string.find, string.sub
local releases, acceptBlind, met, shards, at = parse('<HBBB', input)
local locks = #ARGV - 2
local records = call('HMGET', KEYS[1], '#', unpack(ARGV, 3))

local freed, contested = {''}, {}
for i = 1, releases do
  local record, id = records[i + 1], sub(input, at, at + ID_SIZE - 1)
  at = at + ID_SIZE
  if record and isLone(record) and find(record, id, HEAD_SIZE + 1, true) == HEAD_SIZE + 1 then
    freed[#freed + 1] = ARGV[i + 2]
  elseif record then
    contested[i] = id
  end
end

-- Even with nothing to free: a full Redis judges a script by its first write, and
-- always allows this one. Holders must be able to renew and release even then.
call('HDEL', KEYS[1], unpack(freed))
if locks > 0 and #freed - 1 == locks then
  return ''
end

