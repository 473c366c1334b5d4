-- ARGV[3]: lease. Returns whether there are hosts to grant.
if not (valid and is_held()) then return nil end
call('HSET', META, 'expires', NOW + ARGV[3])
return call('EXISTS', READY)
