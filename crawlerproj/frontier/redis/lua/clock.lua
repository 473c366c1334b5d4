-- Every script starts with this. All times are milliseconds on Redis's clock.
local call = redis.call
local time = call('TIME')
local NOW = time[1] * 1000 + math.floor(time[2] / 1000)

