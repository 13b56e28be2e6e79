#!lua
-- Queues work that is due or was abandoned. ARGV: the task, and the set that lists the session for it.
-- include: tasks
local work = ARGV[1]
if not field('version') then return call(call('TYPE', ARGV[2]).ok == 'zset' and 'ZREM' or 'SREM', ARGV[2], ID) end
if work == 'round' then
  if call('SISMEMBER', DIRTY, ID) == 1 then send_round() end
elseif work == 'assess' then
  if not warm_queue() then return call('ZREM', UNASSESSED, ID) end
  if is_leased('assess') then return end
  send_task('assess', warm_queue())
  call('ZREM', UNASSESSED, ID)
  call('HDEL', RANKING, 'unassessed')
elseif work == 'plan_features' then
  if is_leased('choose_encoders') then return end
  for _, name in ipairs(call('HKEYS', WORK_LEASES)) do
    if string.find(name, '^part:') then
      if is_leased(name) then return end -- its task plans the next step
      call('HDEL', WORK_LEASES, name)
    end
  end
  send_task(work, ROUNDS_QUEUE)
elseif work ~= 'sync' or not resting('label-studio') then
  send_task(work, ROUNDS_QUEUE)
end
