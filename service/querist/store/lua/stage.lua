#!lua
-- Starts a new epoch, unless things have moved on. ARGV: version, ids of the live and the staged epoch, fields...
if field('version') ~= ARGV[1] then return end
if (call('HGET', EPOCH, 'id') or '') ~= ARGV[2] or (call('HGET', STAGING, 'id') or '') ~= ARGV[3] then return end
call('UNLINK', STAGING)
call('HSET', STAGING, unpack(ARGV, 4))
