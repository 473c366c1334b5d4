-- Shared by the scripts that only a partition's holder may run. They return nil to anyone else.
-- ARGV starts with the holder's token, the number of its last call that was answered, and its lease.
local token, last_call = unpack(call('HMGET', META, 'token', 'call'))
last_call = tonumber(last_call) or 0

-- If Redis has forgotten a call that it answered, it has gone back to an older copy of its data,
-- and the holder's leases are not those that Redis knows of.
local valid = token == ARGV[1] and last_call >= tonumber(ARGV[2])

local function renew()
  return valid and is_held() and call('HSET', META, 'expires', NOW + ARGV[3])
end

-- Runs `action` as the call whose number is ARGV[4]. A repeat of the call gets the same answer.
local function once(action)
  local number = tonumber(ARGV[4])
  if not valid or number < last_call then return nil end
  if number == last_call then return cmsgpack.unpack(call('HGET', META, 'reply')) end
  if not renew() then return nil end
  local reply = action()
  call('HSET', META, 'call', number, 'reply', cmsgpack.pack(reply))
  return reply
end

