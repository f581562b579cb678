-- Serves the requests of one trip. A repeat is harmless.
--
-- KEYS     the shards
-- ARGV[1]  packed: whether a hidden history is accepted; for each shard, how many
--          locks follow and whether the client has met it; for each of those locks,
--          its requests: a verb (plus MORE if another follows) and terms
-- ARGV[2]  the start of the name of every wake-up channel
-- ARGV[3…] the locks' keys
--
-- Returns, joined, for each shard: how long it stays shut, whether it was stamped
-- just now, and an entry or ABSENT for each request.

local ARGV, input = ARGV, ARGV[1]
local stamp, refusal = history()
if not stamp then
  if byte(input) == 0 or string.sub(refusal.err, 1, 9) ~= 'NOHISTORY' then
    return refusal
  end
  stamp = BLIND
end

-- A full Redis judges a script by its first write, and always allows this one.
-- Holders must renew and release even then, and their records are short-lived.
call('HDEL', KEYS[1], '')

local answers, at, served = {}, 2, 2
for _, key in ipairs(KEYS) do
  local count, met
  count, met, at = parse('<HB', input, at)
  local records = call('HMGET', key, '#', unpack(ARGV, served + 1, served + count))
  local shard = openShard(records[1], stamp, met == 1)
  if now >= shard.sweeps then
    sweep(key, shard)
  end
  answers[#answers + 1] = pack('<dB', math.max(shard.opens - now, 0), shard.foreign and 1 or 0)

  local open, head = now >= shard.opens, nil
  local writes, written, deletes, wakes = {}, 0, {}, {}
  for i = 1, count do
    local lock, record, verb, terms = ARGV[served + i], records[i + 1]
    verb, terms, at = parse('<BHc0', input, at)
    -- The first two cases are shortcuts for a lock that nobody else wants.
    if verb == CLAIM and not record and open and byte(terms, TURN_AT) == 1 then
      head = head or pack(HEAD, HELD, 1, now, now, (issue(shard, 1))) -- different locks may share a token
      record = head .. terms
      answers[#answers + 1] = record
    elseif verb == RELEASE and record and #record == HEAD_SIZE + TERMS_SIZE + byte(record, HEAD_SIZE + TERMS_SIZE)
        and string.find(record, terms, HEAD_SIZE + 1, true) == HEAD_SIZE + 1 then
      record = ''
      answers[#answers + 1] = ABSENT
    else
      local requests, called = {verb % MORE, terms}, nil
      while verb >= MORE do
        verb, terms, at = parse('<BHc0', input, at)
        requests[#requests + 1] = verb % MORE
        requests[#requests + 1] = terms
      end
      record, called = serve(shard, record or '', requests, answers)
      for _, entry in ipairs(called) do
        wakes[#wakes + 1] = {ARGV[2] .. string.sub(entry.id, 1, PROCESS_SIZE), encode(entry) .. lock}
      end
    end
    if record == '' then
      deletes[#deletes + 1] = lock
    else
      writes[written + 1], writes[written + 2], written = lock, record, written + 2
    end
  end
  served = served + count

  local about = describe(shard)
  if written > 0 or about ~= records[1] then
    call('HSET', key, '#', about, unpack(writes))
  end
  if #deletes > 0 then
    call('HDEL', key, unpack(deletes))
  end
  -- Last, since a message is a grant. Where it is not allowed, the waiter's poll finds out.
  for _, wake in ipairs(wakes) do
    redis.pcall('PUBLISH', wake[1], wake[2])
  end
end
return table.concat(answers)
