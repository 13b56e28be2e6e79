#!lua
-- Creates a session (expected version '') or changes it. ARGV: version, idempotency key, request, fields...
local seen = recall(ARGV[2], ARGV[3])
if seen ~= 'new' then return { seen } end
if (field('version') or '') ~= ARGV[1] then return { 'stale' } end
remember(ARGV[2], ARGV[3])
call('HSET', SESSION, unpack(ARGV, 4))
call('HSETNX', SESSION, 'origin', field('version')) -- tells it from an earlier session of this id
call('SADD', SESSIONS, ID)
if counter('rows') == 0 then return { 'ok', 0 } end
call('DEL', TROUBLE)
call('SADD', UNPREPARED, ID)
return { 'ok', unsettle() }
