-- The field '#' describes the shard: the history that it was stamped under, when
-- it opens, its last token, and when and where its sweep goes on.

local ABOUT = '<c16dddBc0'
local BLIND = '????????????????'

-- Commands after which a server may lack data that it, or the slot's last owner, once had.
local LOSSY = 'flushall flushdb swapdb config|resetstat cluster|setslot asking'

-- spotless returns how long this server has surely run without losing anything.
local function spotless()
  local function info(section)
    local text = redis.pcall('INFO', section)
    return type(text) == 'string' and text or ''
  end
  local commands = info('commandstats')
  for command in string.gmatch(LOSSY, '%S+') do
    if string.find(commands, 'cmdstat_' .. command .. ':', 1, true) then
      return 0
    end
  end
  if not (string.find(info('replication'), 'master_replid2:0+\r') and string.find(info('stats'), '\nevicted_keys:0\r')) then
    return 0
  end
  local seconds = string.match(info('server'), 'uptime_in_seconds:(%d+)') or 0
  return math.max(seconds - 1, 0) * 1e6 -- it counts the turns of the second
end

-- openShard reads the description. A shard with no stamp, or that of another
-- history, may have forgotten a holder, and stays shut until its trust is over.
-- met says that the client has seen the shard before, so this is not a first use.
local function openShard(about, stamp, met)
  local stamped, opens, token, sweeps, cursor = nil, 0, 0, 0, '0'
  if about then
    stamped, opens, token, sweeps, cursor = parse(ABOUT, about)
  end
  local foreign = not about or stamped ~= stamp and stamp ~= BLIND
  if foreign then
    stamped, opens = stamp, now + GRACE - ((about or met) and 0 or spotless())
  elseif opens > now + GRACE then -- the clock was set back
    opens = now + GRACE
  end
  return {stamp = stamped, opens = opens, token = token, sweeps = sweeps, cursor = cursor, foreign = foreign}
end

local function describe(shard)
  return pack(ABOUT, shard.stamp, shard.opens, shard.token, shard.sweeps, #shard.cursor, shard.cursor)
end

-- issue returns the first of some new tokens, and how many they are. Tokens keep
-- close to the clock, so that after a loss and a grace period it has passed them all.
local function issue(shard, wanted)
  local first = math.max(shard.token + 1, now)
  local span = first - now < GRACE / 50 and wanted or 1
  shard.token = first + span - 1
  return first, span
end

-- sweep removes a few of the records that dead processes left on keys that nobody asks for again.
local function sweep(key, shard)
  local page = call('HSCAN', key, shard.cursor, 'COUNT', 50)
  local fields, found = page[2], false
  for i = 1, #fields, 2 do
    if fields[i] ~= '#' and #live(fields[i + 1]) == 0 then
      found = call('HDEL', key, fields[i])
    end
  end
  shard.cursor, shard.sweeps = page[1], found and now or now + 1e6
end

