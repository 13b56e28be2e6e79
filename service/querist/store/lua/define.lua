#!lua
-- Creates a session (expected version '') or changes it. ARGV: version, idempotency key, request,
-- the setting `serving`, fields...
-- include: idempotency, tasks
local seen = recall(ARGV[2], ARGV[3])
if seen ~= 'new' then return { seen } end
if (field('version') or '') ~= ARGV[1] then return { 'stale' } end
if ARGV[4] ~= 'latest' and call('HEXISTS', MODELS, ARGV[4]) == 0 then return { 'unsaved' } end
remember(ARGV[2], ARGV[3])
call('HSET', SESSION, unpack(ARGV, 5))
call('HSETNX', SESSION, 'origin', field('version')) -- tells it from an earlier session of this id
call('SADD', SESSIONS, ID)
if (field('llm') or '') ~= '' then call('SADD', ASKING, ID) end
if counter('rows') == 0 then return { 'ok' } end
call('DEL', TROUBLE)
prepare()
return { 'ok' }
