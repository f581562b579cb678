-- Serves the rest of the trip. Returns, joined: how long the shard stays shut,
-- whether it was stamped just now, the time, the token of the claims that were
-- granted as they ASKED, and an answer for each request but the releases.

local ASKED = '='

local stamp, refusal = history()
if not stamp then
  if acceptBlind == 0 or sub(refusal.err, 1, 9) ~= 'NOHISTORY' then
    return refusal
  end
  stamp = BLIND
end
local shard = openShard(records[1], stamp, shards, met == 1)
if shard.shards ~= shards then
  return redis.error_reply('LAYOUT the clients disagree on the number of shards')
end
if now >= shard.sweeps then
  sweep(shard)
end

local answers, writes, written, emptied, called = {''}, {'#', '', '', ''}, 2, {}, {}

local function write(i, record)
  writes[written + 1], writes[written + 2], written = ARGV[i + 2], record, written + 2
end

local function settle(i, requests)
  local record = serve(shard, records[i + 1] or '', requests, answers, called)
  if record == '' then
    emptied[#emptied + 1] = ARGV[i + 2]
  else
    write(i, record)
  end
end

for i, id in pairs(contested) do
  settle(i, {RELEASE, id})
end

-- renewed is a shortcut for a lone holder that is surely in time. It returns the new record.
local function renewed(record, terms)
  if record and #terms > ID_SIZE and isLone(record) then
    local state, span, touched, since, token, id, lease = parse(HEAD .. 'c16I4', record)
    if state == HELD and id == sub(terms, 1, ID_SIZE) and now < touched + math.min(lease * 1000, GRACE) then
      return pack(HEAD, HELD, span, now, since, token) .. terms
    end
  end
end

local open, token, head = now >= shard.opens, 0, nil
for i = releases + 1, locks do
  local verb, terms
  verb, terms, at = parse('<BHc0', input, at)
  local record = verb == RENEW and renewed(records[i + 1], terms)
  if record then
    write(i, record)
    answers[#answers + 1] = record
  elseif verb == CLAIM and not records[i + 1] and open and byte(terms, TURN_AT) == 1 then
    -- A shortcut for a lock that nobody else wants. Different locks may share a token.
    if not head then
      token = issue(shard, 1)
      head = pack(HEAD, HELD, 1, now, now, token)
    end
    write(i, head .. terms)
    answers[#answers + 1] = ASKED
  else
    local requests = {verb % MORE, terms}
    while verb >= MORE do
      verb, terms, at = parse('<BHc0', input, at)
      requests[#requests + 1] = verb % MORE
      requests[#requests + 1] = terms
    end
    settle(i, requests)
  end
end

writes[2] = describe(shard)
call('HSET', KEYS[1], unpack(writes, 1, written))
if #emptied > 0 then
  call('HDEL', KEYS[1], unpack(emptied))
end
-- Last, since a message is a grant. Where it is not allowed, the waiter's poll finds out.
for i = 1, #called do
  redis.pcall('PUBLISH', ARGV[2] .. sub(called[i].id, 1, PROCESS_SIZE), encode(called[i]))
end

answers[1] = pack('<dBdd', open and 0 or shard.opens - now, shard.foreign and 1 or 0, now, token)
return table.concat(answers)
