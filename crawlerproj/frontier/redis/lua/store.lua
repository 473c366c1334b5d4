-- Shared by the scripts that change records. Changes are gathered until `flush`, because on Kvrocks
-- each command costs a look-up on disk, whatever it carries.
local known, label_changes, host_changes = {}, {}, {}
local changed = {} -- Keys of `known`.
local vacated = {} -- Places that leave the queue.
local serial

-- Reads the stored records under the keys of ARGV[first] to ARGV[last] into `known`.
local function load(first, last)
  local keys = {}
  for i = first, last do table.insert(keys, ARGV[i]:sub(1, 16)) end
  for i, record in ipairs(call_with('HMGET', RECORDS, keys)) do known[keys[i]] = record end
end

local function take_unless_leased(place)
  if call('SISMEMBER', LEASED, place) == 1 then
    return not is_held() and call('SREM', LEASED, place) == 1
  end
  table.insert(vacated, place)
  return true
end

local function count(record, change)
  local label, host = parts_of(record)
  label_changes[label] = (label_changes[label] or 0) + change
  if state_of(record) == 'W' then host_changes[host] = (host_changes[host] or 0) + change end
end

-- Stores a record in place of the known one, if any, whose age it keeps. The caller has already
-- taken a waiting one from its place, or has listed that in `vacated`.
local function store(key, record)
  local old, waits = known[key], state_of(record) == 'W'
  if waits or not old then serial = (serial or call('HGET', META, 'serial') or 0) + 1 end
  record = record:sub(1, 5) .. (old and age_of(old) or struct.pack('>I6', serial)) .. record:sub(12)
  known[key], changed[key] = record, true
  if old then count(old, -1) end
  count(record, 1)
end

-- Returns the new count, if it changed.
local function tally(key, field, change)
  local total = change ~= 0 and call('HINCRBY', key, field, change)
  if total == 0 then call('HDEL', key, field) end
  return total
end

-- While a host has a queue, its holder has not been told that it ran dry, and needs no grant.
-- The counts often spare a search of the queue, which is the dearest command on Kvrocks.
local leased
local function has_queue(host, waiting)
  leased = leased or call('SCARD', LEASED)
  return waiting > leased or (waiting > 0 and #first_places(host, 1) > 0)
end

local function write_records()
  local fields, places = {}, {}
  for key in pairs(changed) do
    table.insert(fields, key)
    table.insert(fields, known[key])
    if state_of(known[key]) == 'W' then
      table.insert(places, 0)
      table.insert(places, place_of(key, known[key]))
    end
  end
  call_with('HSET', RECORDS, fields)
  call_with('ZREM', QUEUE, vacated)
  call_with('ZADD', QUEUE, places)
  if serial then call('HSET', META, 'serial', serial) end
end

-- Call it once. Returns the hosts that now have no waiting link.
local function flush()
  local emptied, any_aside = {}, next(host_changes) and call('EXISTS', ASIDE) == 1
  for host, change in pairs(host_changes) do
    local waiting = tally(WAITING, host, change)
    if waiting == 0 then table.insert(emptied, host) end
    if change > 0 and not has_queue(host, waiting - change) then call('SADD', READY, host) end
    if any_aside and is_aside(host) then tally(META, 'parked', change) end
  end
  for label, change in pairs(label_changes) do tally(COUNTS, label, change) end
  write_records()
  return emptied
end
