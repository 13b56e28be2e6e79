#!lua
-- Starts a new epoch, unless things have moved on. ARGV: version, ids of the live and the staged epoch, fields...
if field('version') ~= ARGV[1] then return end
local function id(epoch) return call('HEXISTS', epoch, 'encoders') == 1 and call('HGET', epoch, 'id') or '' end
if id(EPOCH) ~= ARGV[2] or id(STAGING) ~= ARGV[3] then return end
call('UNLINK', STAGING)
call('HSET', STAGING, unpack(ARGV, 4))
