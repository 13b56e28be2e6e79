#!lua
-- Acts on a claimed part of a job. ARGV: key, epoch id, job, start, action, then by action:
--   'renew', milliseconds | 'put', field, value | 'done' | 'block', rows | 'swap', fields...
-- Returns false if the part is no longer wanted, or else 1 if a Celery message is needed for a round.
local key, job, start, action = ARGV[1], ARGV[3], ARGV[4], ARGV[5]
if call('HGET', key, 'id') ~= ARGV[2] then return false end
local progress = cjson.decode(call('HGET', key, job))
if not progress.claims[start] then return false end
if action == 'put' then
  call('HSET', key, ARGV[6], ARGV[7])
  return 0
end
if action == 'renew' then progress.claims[start][2] = NOW + ARGV[6] else progress.claims[start] = nil end
call('HSET', key, job, cjson.encode(progress))
if action == 'renew' then return 0 end

if call('HGET', key, 'provisional') ~= '1' or call('HEXISTS', STAGING, 'id') == 0 or action == 'swap' then
  call('HDEL', TROUBLE, 'features', 'features:attempts', 'features:rest')
end
if action == 'done' then return 0 end
if action == 'block' then
  call('HSET', key, 'block:' .. call('HINCRBY', key, 'blocks', 1) - 1, ARGV[6])
else
  call('HSET', key, unpack(ARGV, 6))
  call('UNLINK', EPOCH)
  call('RENAME', key, EPOCH)
end
return unsettle()
