#!lua
-- Makes a staged file the next version, once for each token. Without a file it only checks that it could.
-- ARGV: definition version, token, hash of the request or '', most versions, record, staged list, its length.
-- include: idempotency, models
if field('version') ~= ARGV[1] then return { 'stale' } end
local once = ARGV[3] ~= '' and ARGV[2] or ''
local seen = recall(once, ARGV[3])
if seen == 'reused' then return { seen } end
local saved = call('HGETALL', MODELS)
for i = 2, #saved, 2 do
  if string.find(saved[i], '"token":"' .. ARGV[2] .. '"', 1, true) then return { 'ok', tonumber(saved[i - 1]) } end
end
if seen == 'repeat' then return { 'deleted' } end
if #saved / 2 >= tonumber(ARGV[4]) then return { 'full' } end
if not ARGV[5] then return { 'ok' } end
if call('LLEN', ARGV[6]) ~= tonumber(ARGV[7]) then return { 'expired' } end

remember(once, ARGV[3])
local version = call('HINCRBY', SESSION, 'versions', 1) -- no number is used twice
call('PERSIST', ARGV[6])
call('RENAME', ARGV[6], model_key(version))
call('HSET', MODELS, version, ARGV[5])
return { 'ok', version }
