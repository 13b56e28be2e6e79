#!lua
-- Creates a session (expected version '') or changes it. ARGV: version, idempotency key, request,
-- the setting `serving`, the header of reopen.lua or '', fields...
-- include: batch, idempotency, tasks
local ROWS_A_PART = 500

local seen = recall(ARGV[2], ARGV[3])
if seen ~= 'new' then return { seen } end
if (field('version') or '') ~= ARGV[1] then return { 'stale' } end
if ARGV[4] ~= 'latest' and call('HEXISTS', MODELS, ARGV[4]) == 0 then return { 'unsaved' } end
local reopening = ARGV[5] ~= '' and call('EXISTS', VOTES) + call('EXISTS', BATCH) > 0
if reopening and batch_applying() then return { 'busy' } end -- it may hold labels of a class that retires
remember(ARGV[2], ARGV[3])
call('HSET', SESSION, unpack(ARGV, 6))
if reopening then
  local parts = {}
  for first = -counter('tests'), counter('rows'), ROWS_A_PART do table.insert(parts, { first, first + ROWS_A_PART - 1 }) end
  commit_batch('reopen', 'reopen:' .. field('version'), ARGV[5], parts)
end
call('HSETNX', SESSION, 'origin', field('version')) -- tells it from an earlier session of this id
call('SADD', SESSIONS, ID)
if (field('llm') or '') ~= '' then call('SADD', ASKING, ID) end
if counter('rows') == 0 then return { 'ok' } end
call('DEL', TROUBLE)
prepare()
return { 'ok' }
