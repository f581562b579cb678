-- The load that wrk makes. Its argument is number, batch, scattered or lock.
-- It ends by printing the answers, the time, the errors and 1,000 quantiles; times are in microseconds.

local kind, fixed
local keys, releases = 0, {}

local function post(path, body)
  return wrk.format('POST', path, nil, body)
end

function init(args)
  kind, keys = args[1], os.time() * 1e6
  math.randomseed(os.time())
  if kind == 'lock' then
    response = function(_, _, body)
      local holder, key = body:match('"holder":"(%x+)".-"key":"(%d+)"')
      releases[#releases + 1] = holder and post('/v1/locks/fund/release', '{"key":"' .. key .. '","holder":"' .. holder .. '"}')
    end
  elseif kind ~= 'scattered' then
    fixed = post('/v1/sequences/id/next', kind == 'batch' and '{"count":100}' or nil)
  end
end

function request()
  if fixed then
    return fixed
  elseif kind == 'scattered' then
    return post('/v1/sequences/line/next', '{"scope":["' .. math.random(1e6) .. '"]}')
  end
  keys = keys + 1
  return table.remove(releases) or post('/v1/locks/fund/acquire', string.format('{"key":"%.0f"}', keys))
end

function done(summary, latency)
  local e = summary.errors
  io.write('result ', summary.requests, ' ', summary.duration, ' ', e.connect + e.read + e.write + e.status)
  for i = 1, 1000 do
    io.write(' ', latency:percentile((i - 0.5) / 10))
  end
  io.write('\n')
end
