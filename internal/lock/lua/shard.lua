-- The field '#' describes the shard: the history that it was stamped under, when
-- it opens, its last token, how many shards there are, and when and where its sweep goes on.

local ABOUT = '<c16ddBdd'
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
local function openShard(about, stamp, shards, met)
  local shard = {stamp = stamp, opens = 0, token = 0, shards = shards, sweeps = 0, cursor = 0, foreign = true}
  if about then
    shard.stamp, shard.opens, shard.token, shard.shards, shard.sweeps, shard.cursor = parse(ABOUT, about)
    shard.foreign = shard.stamp ~= stamp and stamp ~= BLIND
  end
  if shard.foreign then
    shard.stamp, shard.shards, shard.opens = stamp, shards, now + GRACE - ((about or met) and 0 or spotless())
  elseif shard.opens > now + GRACE then -- the clock was set back
    shard.opens = now + GRACE
  end
  return shard
end

local function describe(shard)
  return pack(ABOUT, shard.stamp, shard.opens, shard.token, shard.shards, shard.sweeps, shard.cursor)
end

-- sweep removes a few of the records that dead processes left on keys that nobody asks for again.
local function sweep(shard)
  local page = call('HSCAN', KEYS[1], string.format('%.0f', shard.cursor), 'COUNT', 200)
  local fields, found = page[2], false
  for i = 1, #fields, 2 do
    if fields[i] ~= '#' and #live(shard, fields[i + 1]) == 0 then
      found = call('HDEL', KEYS[1], fields[i])
    end
  end
  shard.cursor, shard.sweeps = tonumber(page[1]), found and now or now + 1e6
end

