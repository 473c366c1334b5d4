-- ARGV: worker, lease, whether to renew it, whether the worker has done its seeding, the last bell
-- that it heard, and the partitions to ring for.
-- Returns its share, the partitions rung since that bell, how many workers are seeding, and the
-- last bell; or nil if the job is gone. With nothing new it writes nothing.
local worker, lease, renew, seeded, heard, ringing = unpack(ARGV)
if call('EXISTS', META) == 0 then return nil end

-- A worker whose heartbeat is late renews by its polls.
if renew == '1' or (tonumber(call('ZSCORE', WORKERS, worker)) or 0) <= NOW + lease / 2 then
  call('ZADD', WORKERS, NOW + lease, worker)
end
local changed = remove_the_dead()
if seeded == '1' and call('HEXISTS', SHARES, worker) == 0 then
  call('HSET', SHARES, worker, '')
  changed = true
end

local bell = #ringing > 0 and call('HINCRBY', META, 'bell', 1) or call('HGET', META, 'bell') or 0
for i = 1, #ringing do
  if call('ZADD', BELLS, bell, ringing:byte(i)) == 1 then changed = true end
end
if changed then deal() end

return {
  call('HGET', SHARES, worker) or '',
  string.char(unpack(call('ZRANGEBYSCORE', BELLS, '(' .. heard, '+inf'))),
  call('ZCARD', WORKERS) - call('HLEN', SHARES),
  tonumber(bell),
}
