-- ARGV: records. Returns whether there are hosts to grant, in the form of add.lua's reply.
load(1, #ARGV)
for _, keyed in ipairs(ARGV) do
  local key, record = split(keyed)
  local old = known[key]
  local leaves_queue = old and state_of(old) == 'W' and state_of(record) == 'R'
  if old and (state_of(old) ~= 'W' or leaves_queue and take_unless_leased(place_of(key, old))) then
    local head, _, visit = visit_of(record)
    local _, old_stamp, old_visit = visit_of(old)
    store(key, visit == old_visit and head .. old_stamp .. visit or stamped(key, record))
  end
end
flush()
return {call('EXISTS', READY), ''}
