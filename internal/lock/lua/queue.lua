-- The rules of one lock's queue. queue.go has the same for a ledger, and store.go
-- says what each verb does.

local clock = call('TIME')
local now = clock[1] * 1e6 + clock[2]

local function entryOf(state, span, touched, since, token, terms)
  local id, lease, limit, turn = parse(TERMS, terms)
  return {state = state, span = span, touched = touched, since = since, token = token,
    terms = terms, id = id, lease = lease * 1000, limit = limit, turn = turn}
end

local function encode(entry)
  return pack(HEAD, entry.state, entry.span, entry.touched, entry.since, entry.token) .. entry.terms
end

-- live returns the entries of a record that have not lapsed. One from before the shard
-- was stamped may have been freed in a lost history, so it lasts only as long as it was trusted.
local function live(shard, record)
  local entries, at = {}, 1
  while at <= #record do
    local state, span, touched, since, token, from = parse(HEAD, record, at)
    at = from + TERMS_SIZE + byte(record, from + TERMS_SIZE - 1)
    local entry = entryOf(state, span, touched, since, token, string.sub(record, from, at - 1))
    local sure = state == HELD and touched >= shard.opens - GRACE
    local life = sure and entry.lease or math.min(entry.lease, (state == HELD or state == BROKEN) and GRACE or LIVENESS)
    if touched + life > now then
      entries[#entries + 1] = entry
    end
  end
  return entries
end

local function apply(entries, byID, verb, terms)
  local id = string.sub(terms, 1, ID_SIZE)
  local entry = byID[id]
  if verb == BREAK then
    for _, other in ipairs(entries) do
      if other.state == CALLED or other.state == HELD then
        other.state = BROKEN
      end
    end
  elseif not entry then
    if verb == CLAIM and #entries < MAX_QUEUE then
      entry = entryOf(WAITING, 0, now, now, 0, terms)
      entries[#entries + 1], byID[id] = entry, entry
    end
  elseif verb == RELEASE then
    entry.state, byID[id] = ABSENT, nil
  elseif entry.state == CALLED or entry.state == HELD or entry.state == WAITING and verb == CLAIM then
    entry.state = entry.state == WAITING and WAITING or HELD
    entry.touched, entry.terms = now, #terms > ID_SIZE and terms or entry.terms
  end
  return id
end

-- issue returns the first of some new tokens, and how many they are. Tokens keep
-- close to the clock, so that after a loss and a grace period it has passed them all.
local function issue(shard, wanted)
  local first = math.max(shard.token + 1, now)
  local span = first - now < GRACE / 50 and wanted or 1
  shard.token = first + span - 1
  return first, span
end

-- admit grants the lock to waiters, in order, while every holder tolerates one more.
-- It adds those that are not asking just now to called, to be woken.
local function admit(shard, entries, called)
  local holders, limit = 0, math.huge
  for _, entry in ipairs(entries) do
    if entry.state ~= ABSENT then
      holders, limit = holders + 1, math.min(limit, entry.limit)
      if entry.state == WAITING then
        if holders > limit or now < shard.opens then
          break
        end
        entry.token, entry.span = issue(shard, entry.turn)
        entry.state, entry.since = entry.touched == now and HELD or CALLED, now
        called[#called + 1] = entry.state == CALLED and entry or nil
      end
    end
  end
end

-- serve applies one lock's requests, a flat list of verbs and terms, and adds an
-- answer for each but a release. It returns the new record.
local function serve(shard, record, requests, answers, called)
  local entries, byID, ids = live(shard, record), {}, {}
  for _, entry in ipairs(entries) do
    byID[entry.id] = entry
  end
  for i = 1, #requests, 2 do
    ids[i] = apply(entries, byID, requests[i], requests[i + 1])
  end
  admit(shard, entries, called)
  local kept = {}
  for _, entry in ipairs(entries) do
    kept[#kept + 1] = entry.state ~= ABSENT and encode(entry) or nil
  end
  for i = 1, #requests, 2 do
    local verb, entry = requests[i], byID[ids[i]]
    if verb ~= RELEASE then
      answers[#answers + 1] = entry and entry.state ~= WAITING and encode(entry) or verb ~= RENEW and kept[1] or ABSENT
    end
  end
  return table.concat(kept)
end

