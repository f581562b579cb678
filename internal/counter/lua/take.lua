-- Takes n numbers from each counter's window, or none if the window is missing,
-- too short or from another history. Returns the new heads, joined, with zeros
-- for those that gave nothing. A repeat skips numbers, and never repeats one.

local pack, parse, call = struct.pack, struct.unpack, redis.call
local NOTHING = '\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0'
local ARGV, replies, writes, served = ARGV, {}, {}, 0

for _, shard in ipairs(KEYS) do
  local count, written = 0, 0
  count, sizesAt = parse('<H', header, sizesAt)
  local heads = call('HMGET', shard, unpack(ARGV, served + 2, served + count + 1))
  for i = 1, count do
    local head, reply = heads[i], NOTHING
    served = served + 1
    if head then
      local stamped, left, tail = parse('<ddxxxxxxc9', head)
      left = left - parse('<d', header, argsAt + 8 * (served - 1))
      if stamped == stamp and left >= 0 then
        reply = pack('<ddc6c9', stamp, left, clock, tail)
        writes[written + 1], writes[written + 2] = ARGV[served + 1], reply
        written = written + 2
      end
    end
    replies[served] = reply
  end
  if written > 0 then
    call('HSET', shard, unpack(writes, 1, written))
  end
end
return table.concat(replies)
