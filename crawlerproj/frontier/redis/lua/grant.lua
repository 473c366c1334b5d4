-- Returns the hosts that have links to lease again.
local hosts = once(function()
  local ready = call('SDIFF', READY, ASIDE)
  call('DEL', READY)
  return ready
end)
if not hosts then return nil end

for i, host in ipairs(hosts) do hosts[i] = describe(host) end
return hosts
