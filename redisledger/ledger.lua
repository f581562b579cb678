-- Every operation on the ledger. No key ever has a TTL.
--
--   KEYS[1]  a hash of the marker (#format, #id, #history) and of the records:
--            ':' .. key -> 'version number updated expires data'
--   KEYS[2]  a sorted set of the records' keys, in byte order
--   KEYS[3]  a sorted set of the keys that expire, by deadline
--
-- Both sets also hold '', so that a missing one is noticed. ARGV[1] names the
-- operation, ARGV[2] is the format, ARGV[3] the ledger's id if the caller knows
-- it, and the rest belongs to the operation. Integers stay text, since Lua would
-- round them. All but swap are safe to repeat.

local records, index, deadlines = KEYS[1], KEYS[2], KEYS[3]
local operation, format, id = ARGV[1], ARGV[2], ARGV[3]

local function field(info, name)
  return string.match(info, '\n' .. name .. ':(%w+)')
end

local function now()
  local time = redis.call('TIME')
  return time[1] .. string.format('%03d', math.floor(time[2] / 1000))
end

local function remove(key)
  redis.call('HDEL', records, ':' .. key)
  redis.call('ZREM', index, key)
  redis.call('ZREM', deadlines, key)
end

local replication = redis.pcall('INFO', 'replication')
local history = type(replication) == 'string' and field(replication, 'master_replid')
if not history then
  return redis.error_reply('NOHISTORY this server does not show its replication id to scripts')
elseif field(replication, 'role') ~= 'master' then
  return redis.error_reply('READONLY this server is a replica')
end

if operation == 'create' and redis.call('HEXISTS', records, '#id') == 0 then
  -- An append-only file that was just switched on holds nothing until its first rewrite ends.
  local persistence = redis.call('INFO', 'persistence')
  if field(persistence, 'aof_rewrite_in_progress') ~= '0' or field(persistence, 'aof_rewrite_scheduled') ~= '0' then
    return redis.error_reply('REWRITING the append-only file is being rewritten')
  end
  redis.call('HSET', records, '#format', format, '#id', ARGV[4])
  redis.call('UNLINK', index, deadlines)
  redis.call('ZADD', index, 0, '')
  redis.call('ZADD', deadlines, '+inf', '')
end

local marker = redis.call('HMGET', records, '#format', '#id', '#history')
if not marker[2] then
  return redis.error_reply('NOLEDGER there is no marker')
elseif marker[1] ~= format then
  return redis.error_reply('OTHERFORMAT the ledger has another format')
elseif id ~= '' and marker[2] ~= id then
  return redis.error_reply('OTHERLEDGER the ledger has another id')
elseif redis.call('EXISTS', index, deadlines) ~= 2 then
  return redis.error_reply('DAMAGED an index is missing')
end

-- The replication id changes at each restart and promotion. Only a promotion
-- leaves a second id, and only a restart from the append-only file has every
-- write. The doubt is recorded, because its evidence goes with the next restart.
if marker[3] ~= history then
  local doubtful = marker[3] and (marker[3] == 'doubtful'
    or string.find(field(replication, 'master_replid2'), '[^0]')
    or field(redis.call('INFO', 'persistence'), 'aof_enabled') ~= '1')
  if marker[3] ~= 'doubtful' then
    redis.call('HSET', records, '#history', doubtful and 'doubtful' or history)
  end
  if doubtful then
    return redis.error_reply('DOUBTFUL the ledger may be out of date')
  end
end

local operations = {}

-- Returns the id.
function operations.open()
  return { marker[2] }
end
operations.create = operations.open

-- Takes keys. Returns the time, then each record, or '' if it is missing.
function operations.read()
  local reply = { now() }
  for i = 4, #ARGV do
    reply[#reply + 1] = redis.call('HGET', records, ':' .. ARGV[i]) or ''
  end
  return reply
end

-- Takes key, old version, record ('' to delete) and deadline for each swap. Returns '1' or '0' for each.
function operations.swap()
  local reply = {}
  for i = 4, #ARGV, 4 do
    local key, old, record, deadline = ARGV[i], ARGV[i + 1], ARGV[i + 2], ARGV[i + 3]
    local stored = redis.call('HGET', records, ':' .. key) or '0 0 0 0 '
    local version, expires = string.match(stored, '^(%S+) %S+ %S+ (%S+) ')
    if version == old and record == '' then
      remove(key)
    elseif version == old then
      redis.call('HSET', records, ':' .. key, record)
      if old == '0' then
        redis.call('ZADD', index, '0', key)
      end
      if deadline ~= '0' then
        redis.call('ZADD', deadlines, deadline, key)
      elseif expires ~= '0' then
        redis.call('ZREM', deadlines, key)
      end
    end
    reply[#reply + 1] = version == old and '1' or '0'
  end
  return reply
end

-- Takes two bounds and a limit. Returns keys and records in turn.
function operations.scan()
  local reply = {}
  for _, key in ipairs(redis.call('ZRANGEBYLEX', index, '[' .. ARGV[4], '(' .. ARGV[5], 'LIMIT', 0, ARGV[6])) do
    reply[#reply + 1] = key
    reply[#reply + 1] = redis.call('HGET', records, ':' .. key) or ''
  end
  return reply
end

-- Takes a limit. Deletes that many expired records at most, and returns their keys.
function operations.purge()
  local keys = redis.call('ZRANGEBYSCORE', deadlines, '-inf', now(), 'LIMIT', 0, ARGV[4])
  for _, key in ipairs(keys) do
    remove(key)
  end
  return keys
end

return operations[operation]()
