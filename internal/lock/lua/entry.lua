-- A shard is one hash, with a field for each lock that is in use. Its value is
-- the lock's queue: entries, joined. Nothing has a TTL, so an eviction cannot
-- take a lock and leave the shard's stamp. entry.go explains the fields.
--
-- Go defines GRACE, LIVENESS, MAX_QUEUE and the verbs. Times are in microseconds.

local pack, parse, call, byte = struct.pack, struct.unpack, redis.call, string.byte

local ABSENT, WAITING, CALLED, HELD, BROKEN = '-', 'w', 'c', 'h', 'b'

-- An entry is a head, which scripts write, and then the terms of its last request.
local HEAD, HEAD_SIZE = '<cBddd', 26 -- state, span, touched, since, token
local TERMS, TERMS_SIZE = '<c16I4HB', 35 -- id, lease in ms, limit, turn; the last byte counts those that follow
local ID_SIZE, TURN_AT, PROCESS_SIZE = 16, 23, 8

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

-- live returns the entries of a record that have not lapsed.
local function live(record)
  local entries, at = {}, 1
  while at <= #record do
    local state, span, touched, since, token, from = parse(HEAD, record, at)
    at = from + TERMS_SIZE + byte(record, from + TERMS_SIZE - 1)
    local entry = entryOf(state, span, touched, since, token, string.sub(record, from, at - 1))
    local life = state == HELD and entry.lease or math.min(entry.lease, state == BROKEN and GRACE or LIVENESS)
    if touched + life > now then
      entries[#entries + 1] = entry
    end
  end
  return entries
end

