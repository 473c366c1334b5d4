-- ARGV: cursor, page size. Returns the next cursor, and hosts with their numbers of waiting links.
local cursor, entries = unpack(call('HSCAN', WAITING, ARGV[1], 'COUNT', ARGV[2]))
local page = {}
for i = 1, #entries, 2 do table.insert(page, {describe(entries[i]), entries[i + 1]}) end
return {cursor, page}
