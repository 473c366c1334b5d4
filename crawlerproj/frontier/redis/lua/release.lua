-- ARGV: token.
if call('HGET', META, 'token') == ARGV[1] then call('HDEL', META, 'expires', 'reply', 'call') end
