-- Runs the steps that refill, move and remove windows. The last two arguments are
-- the shard's owner and a ticket's life in milliseconds. Returns the outcomes, joined.
-- Every step is safe to repeat; at worst it skips the numbers that it took.

local UNBOUND, DONE, TAKEN, CLAIMED, BUSY, GONE = 0, 1, 2, 3, 4, 5
local NONE = '\0\0\0\0\0\0\0\0'
local HEAD, BODY = '<ddc6c8B', '<c8ddc8ddd'

local owner, ticketTime = ARGV[#ARGV - 1], tonumber(ARGV[#ARGV])
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- load returns a counter's entry. One from another history reads as empty.
local function load(key)
  local e = {
    key = key, skipped = 0,
    left = 0, touched = clock, limit = NONE, lowMark = 0,
    ticket = NONE, seal = 0, lapses = 0, version = NONE, held = 0, size = 0, filled = now,
  }
  local fields = call('HMGET', shard, key, key .. '#', '#ledger')
  e.bound = fields[3] == owner
  if fields[1] and fields[2] then
    local stamped, left, touched, limit, lowMark = parse(HEAD, fields[1])
    e.touched = touched
    if stamped == stamp then
      e.left, e.limit, e.lowMark = left, limit, lowMark
      e.ticket, e.seal, e.lapses, e.version, e.held, e.size, e.filled = parse(BODY, fields[2])
    else
      e.stale = left
    end
  end
  return e
end

local function save(e, status)
  call('HSET', shard,
    e.key, pack(HEAD, stamp, e.left, e.touched, e.limit, e.lowMark),
    e.key .. '#', pack(BODY, e.ticket, e.seal, e.lapses, e.version, e.held, e.size, e.filled))
  e.skipped = e.skipped + (e.stale or 0)
  return status
end

local function erase(e, status)
  call('HDEL', shard, e.key, e.key .. '#')
  return status
end

local function take(e, n)
  if n == 0 or e.left < n then
    return false
  end
  e.left, e.touched = e.left - n, clock
  return true
end

local function rivalled(e, s)
  return e.ticket ~= s.ticket and now < e.lapses
end

-- Each new ticket gets a seal, so that a claim which arrives late cannot revive a spent one.
local function holds(e, s)
  return e.ticket == s.ticket and e.seal == s.seal
end

local function grantTicket(e, s)
  if e.ticket ~= s.ticket then
    e.seal = stamp + time[1] * 1e6 + time[2]
  end
  e.ticket, e.lapses = s.ticket, now + ticketTime
  return save(e, CLAIMED)
end

-- claim takes n numbers if they are there by now, and otherwise the ticket. With
-- n = 0 it fetches ahead, if the window is still low. Force takes the ticket of
-- a counter that has no window from whoever has it.
local function claim(e, s)
  if take(e, s.n) then
    return save(e, TAKEN)
  elseif not e.bound then
    return UNBOUND
  elseif s.n == 0 and (e.lowMark == 0 or e.left >= 2 ^ (e.lowMark - 1)) then
    return DONE
  elseif rivalled(e, s) and not (s.force and e.version == NONE) then
    return BUSY
  end
  e.touched = clock
  return grantTicket(e, s)
end

local function renew(e, s)
  return holds(e, s) and grantTicket(e, s) or GONE
end

-- install extends or replaces the window with a grant, and takes n numbers if it can.
local function install(e, s)
  if not holds(e, s) then
    return GONE
  end
  if e.limit ~= s.start then
    e.skipped, e.left = e.left, 0
  end
  e.left, e.limit, e.lowMark, e.version = e.left + s.size, s.limit, s.lowMark, s.version
  e.ticket, e.lapses, e.held, e.size, e.filled = NONE, 0, 0, s.size, now
  return save(e, take(e, s.n) and TAKEN or DONE)
end

local function release(e, s)
  if not holds(e, s) then
    return GONE
  elseif e.version == NONE then
    return erase(e, DONE)
  end
  e.ticket, e.lapses = NONE, 0
  return save(e, DONE)
end

-- withdraw takes the ticket and stops the window for good. Without force it
-- leaves a counter alone that was used after the caller saw it idle.
local function withdraw(e, s)
  if not e.bound then
    return UNBOUND
  elseif rivalled(e, s) or not s.force and e.touched ~= s.touched then
    return BUSY
  end
  e.held, e.left, e.lowMark = e.held + e.left, 0, 0
  return grantTicket(e, s)
end

-- remove deletes the entry: with force, even if the ticket is gone.
local function remove(e, s)
  if holds(e, s) then
    return erase(e, DONE)
  end
  return s.force and erase(e, GONE) or GONE
end

local function peek()
  return DONE
end

local steps = { claim, renew, install, release, withdraw, remove, peek }
local outcomes, s = {}, {}
for i = 1, #ARGV - 3 do
  local kind, force
  kind, force, s.lowMark, s.touched, s.ticket, s.start, s.limit, s.version, s.size, s.n, s.seal, argsAt =
    parse('<BBBc6c8c8c8c8ddd', header, argsAt)
  s.force = force == 1
  local e = load(ARGV[i + 1])
  local status = steps[kind](e, s)
  outcomes[i] = pack('<Bc8c8ddddddd', status, e.version, e.limit, e.left, e.held, e.size, now - e.filled, e.skipped, e.seal, stamp)
end
return table.concat(outcomes)
