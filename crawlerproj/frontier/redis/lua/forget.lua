-- ARGV: records. Deletes those that are not waiting. Replies in the form of add.lua.
load(1, #ARGV)
for key, old in pairs(known) do
  if old and state_of(old) ~= 'W' then
    call('HDEL', RECORDS, key)
    count(old, -1)
  end
end
flush()
return {0, ''}
