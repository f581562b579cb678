-- Takes n numbers from each counter's window, or none if the window is missing,
-- too short or from another history. Returns the new heads, joined, with zeros
-- for those that gave nothing. A repeat skips numbers, and never repeats one.

local NOTHING = '\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0'
local heads = call('HMGET', shard, unpack(ARGV, 2))
local wanted = {parse('<' .. string.rep('d', #heads), header, argsAt)}
local writes, written = {'', ''}, 0

for i = 1, #heads do
  local head = heads[i]
  heads[i] = NOTHING
  if head then
    local stamped, left, tail = parse('<ddxxxxxxc9', head)
    if stamped == stamp and left >= wanted[i] then
      head = pack('<ddc6c9', stamp, left - wanted[i], clock, tail)
      heads[i] = head
      writes[written + 1] = ARGV[i + 1]
      writes[written + 2] = head
      written = written + 2
    end
  end
end
if written > 0 then
  call('HSET', shard, unpack(writes))
end
return table.concat(heads)
