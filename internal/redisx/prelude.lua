-- Put in front of every script.

-- history returns the start of this server's replication id, which changes with
-- every restart and promotion: data stamped with another id may be out of date.
-- On a replica, or where scripts are not shown the id, it returns nil and an
-- error reply for the script to return.
local function history()
  local info = redis.pcall('INFO', 'replication')
  local _, at = string.find(type(info) == 'string' and info or '', 'master_replid:', 1, true)
  if not at then
    return nil, redis.error_reply('NOHISTORY this server does not show its replication id to scripts')
  end
  if not string.find(info, 'role:master', 1, true) then
    return nil, redis.error_reply('READONLY this server is a replica')
  end
  return string.sub(info, at + 1, at + 16)
end

