-- ARGV: records. Returns whether there are hosts to grant.
for _, keyed in ipairs(ARGV) do
  local key, record = split(keyed)
  local old = call('HGET', RECORDS, key)
  if old and state_of(old) ~= 'W' then store(key, record, old) end
end
return call('EXISTS', READY)
