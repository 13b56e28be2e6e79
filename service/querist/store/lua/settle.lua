#!lua
-- Stores what a part of a job made, if its task still has the lease and its epoch is still wanted.
-- ARGV: the lease's work and token, key, epoch id, job, start, action, then by action:
--   'put', field, value | 'done', perhaps the rows that it encoded out of turn | 'block', rows | 'swap', fields...
-- include: tasks
local key, job, start, action = ARGV[3], ARGV[5], ARGV[6], ARGV[7]
if not holds_lease(ARGV[1], ARGV[2]) or call('HGET', key, 'id') ~= ARGV[4] then return false end
if action == 'put' then return call('HSET', key, ARGV[8], ARGV[9]) end

local progress = cjson.decode(call('HGET', key, job))
progress.claims[start] = nil
call('HSET', key, job, cjson.encode(progress))
call('HDEL', WORK_LEASES, ARGV[1])
if key == STAGING or call('HEXISTS', STAGING, 'id') == 0 then -- a stand-in's success cures no failure
  call('HDEL', TROUBLE, 'features', 'features:attempts', 'features:rest')
end
if action == 'done' then return ARGV[8] and call('HINCRBY', key, 'ahead', ARGV[8]) or 1 end
if action == 'block' then
  call('HSET', key, 'block:' .. call('HINCRBY', key, 'blocks', 1) - 1, ARGV[8])
else
  call('HSET', key, unpack(ARGV, 8))
  call('UNLINK', EPOCH)
  call('RENAME', key, EPOCH)
end
unsettle()
return 1
