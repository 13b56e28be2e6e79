#!lua
-- Registers an endpoint, or with an empty record deletes it. ARGV: name, record. Returns whether it existed.
local existed = call('HEXISTS', ENDPOINTS, ARGV[1])
if ARGV[2] == '' then call('HDEL', ENDPOINTS, ARGV[1]) else call('HSET', ENDPOINTS, ARGV[1], ARGV[2]) end
call('HDEL', ENDPOINT_PAUSES, ARGV[1])
if existed == 1 then call('INCR', REWRITE_DUE) end -- the old key is in the append-only file
return existed
