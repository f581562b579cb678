-- A shard is one hash, with a field for each lock that is in use. Its value is
-- the lock's queue: entries, joined. Nothing has a TTL, so an eviction cannot
-- take a lock and leave the shard's stamp. entry.go explains the fields.
--
-- The files follow each other in one script: entry, release, queue, shard, trip.
-- Go defines GRACE, LIVENESS, MAX_QUEUE and the verbs. Times are in microseconds.

local pack, parse, call, byte = struct.pack, struct.unpack, redis.call, string.byte

local ABSENT, WAITING, CALLED, HELD, BROKEN = '-', 'w', 'c', 'h', 'b'

-- An entry is a head, which scripts write, and then the terms of its last request.
local HEAD, HEAD_SIZE = '<cBddd', 26 -- state, span, touched, since, token
local TERMS, TERMS_SIZE = '<c16I4HB', 35 -- id, lease in ms, limit, turn; the last byte counts those that follow
local ID_SIZE, TURN_AT, PROCESS_SIZE = 16, 23, 8

local function isLone(record)
  return #record == HEAD_SIZE + TERMS_SIZE + byte(record, HEAD_SIZE + TERMS_SIZE)
end

