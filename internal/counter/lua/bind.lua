-- Reads, and may set, the fields that describe the shard KEYS[1]:
--
--   #ledger  the ledger that it serves; no window is installed for any other
--   #beat    the highest beat that the ledger is known to have reached
--
-- ARGV[1] is the binding to set where there is none, or '' to change nothing.
-- If ARGV[2] is 'force', a shard with another binding is emptied for it.
-- ARGV[3] is the beat. Returns the binding, the beat, and 1 if this server shows
-- its history. Safe to repeat.

local id, refusal = history()
if not id and string.find(refusal.err, 'READONLY', 1, true) then
  return refusal
end

local shard, binding = KEYS[1], ARGV[1]
local fields = redis.call('HMGET', shard, '#ledger', '#beat')
local bound, beat = fields[1] or '', tonumber(fields[2] or 0)
if binding ~= '' then
  if bound ~= binding and bound ~= '' and ARGV[2] == 'force' then
    redis.call('UNLINK', shard)
    bound, beat = '', 0
  end
  if bound == '' or bound == binding then
    bound, beat = binding, math.max(beat, tonumber(ARGV[3]))
    redis.call('HSET', shard, '#ledger', bound, '#beat', beat)
  end
end
return { bound, beat, id and 1 or 0 }
