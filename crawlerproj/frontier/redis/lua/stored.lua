-- ARGV: how many entries of STORED have been read, and how many more to read.
-- Returns the records whose present visits they stand for.
local read, records = tonumber(ARGV[1]), {}
check_sizes()
local keys = call('LRANGE', STORED, read, read + ARGV[2] - 1)
for i, record in ipairs(call_with('HMGET', RECORDS, keys)) do
  if record and select(2, visit_of(record)) == stamp_for(read + i) then
    table.insert(records, keys[i] .. record)
  end
end
return records
