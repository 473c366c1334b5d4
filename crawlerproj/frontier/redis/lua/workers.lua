-- Returns the live workers.
return call('ZRANGEBYSCORE', WORKERS, NOW + 1, '+inf')
