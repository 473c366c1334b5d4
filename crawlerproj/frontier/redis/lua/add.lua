-- ARGV: records, waiting or refused.
-- Returns whether there are hosts to grant, and a digit for each record: 1 if it was new.
local function gives_way(key, old, record)
  if state_of(record) ~= 'W' then return false end
  if state_of(old) == 'R' then return true end
  return state_of(old) == 'W'
    and depth_of(record) < depth_of(old)
    and take_unless_leased(place_of(key, old))
end

load(1, #ARGV)
local were_new = {}
for i, keyed in ipairs(ARGV) do
  local key, record = split(keyed)
  local old = known[key]
  were_new[i] = (not old or state_of(old) == 'R') and '1' or '0'
  if not old then
    store(key, record)
  elseif gives_way(key, old, record) then
    local _, _, visit_at = parts_of(old)
    store(key, record .. old:sub(visit_at))
  end
end
flush()
return {call('EXISTS', READY), table.concat(were_new)}
