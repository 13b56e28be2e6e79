#!lua
-- Queues the next bulk task, or with none ends the bulk work, unless more has happened since the planner looked.
-- ARGV: tick, task or '', the features, documents that the work has got through, the queue.
-- include: tasks
if not field('version') then return call('SREM', UNPREPARED, ID) end
local features, done = unpack(call('HMGET', PROGRESS, 'features', 'done'))
if features ~= ARGV[3] or tonumber(done) < tonumber(ARGV[4]) then
  call('HSET', PROGRESS, 'features', ARGV[3], 'done', ARGV[4])
end
if ARGV[2] ~= '' then send_task(ARGV[2], ARGV[5])
elseif field('tick') == ARGV[1] then call('SREM', UNPREPARED, ID) end
