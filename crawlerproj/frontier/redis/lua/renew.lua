-- Returns whether there are hosts to grant.
if not renew() then return nil end
return call('EXISTS', READY)
