-- ARGV from 5: hosts, each with the most links to lease. Returns their records, in order.
local keys = once(function()
  local leased = {}
  for i = 5, #ARGV, 2 do
    if not is_aside(ARGV[i]) then
      for _, place in ipairs(first_places(ARGV[i], ARGV[i + 1])) do
        call('SADD', LEASED, place)
        call('ZREM', QUEUE, place)
        table.insert(leased, place:sub(-16))
      end
    end
  end
  return leased
end)
if not keys then return nil end

for i, key in ipairs(keys) do keys[i] = key .. call('HGET', RECORDS, key) end
return keys
