#!lua flags=allow-oom
-- Changes a session's Label Studio link, for the holder of the lease on its sync. ARGV: token, action, then by action:
--   'begin' | 'save', link | 'synced', link, milliseconds to the next poll | 'forget'
--   'tasks', pairs of id and record ('' forgets it)... | 'hold', the holder, the annotator who draws, rows...
-- include: pool, tasks
local LINK, TASKS, DUE = LABEL_STUDIO, LABEL_STUDIO_TASKS, LINKED
local NEVER = 2 ^ 45 -- a task stays out for as long as it takes, also while no worker runs
if not field('version') or not holds_lease('sync', ARGV[1]) then return false end
local action = ARGV[2]

if action == 'begin' then call('ZADD', DUE, 'XX', NOW + 1, ID) -- a hint from here on makes that 0: due again
elseif action == 'save' or action == 'synced' then
  local old = call('SET', LINK, ARGV[3], 'GET')
  if old and string.find(old, '"token":"', 1, true) then call('INCR', REWRITE_DUE) end -- format 1 had it in clear
  if action == 'save' then call('ZADD', DUE, 'NX', 0, ID)
  elseif call('ZSCORE', DUE, ID) ~= '0' then call('ZADD', DUE, NOW + ARGV[4], ID) end
elseif action == 'forget' then
  call('UNLINK', LINK, TASKS)
  call('ZREM', DUE, ID)
  call('INCR', REWRITE_DUE) -- the token is in the append-only file
elseif action == 'tasks' then
  for i = 3, #ARGV, 2 do
    if ARGV[i + 1] == '' then call('HDEL', TASKS, ARGV[i]) else call('HSET', TASKS, ARGV[i], ARGV[i + 1]) end
  end
else -- leases these rows to the holder, unless a person has them, and no others
  local wanted, drawer = {}, redis.sha1hex(ARGV[4])
  for i = 5, #ARGV do
    local row = ARGV[i]
    wanted[row] = true
    if string.sub(call('HGET', HOLDERS, row) or drawer, 1, 40) == drawer and call('HEXISTS', DOCUMENTS, row) == 1 then
      end_lease(row)
      start_lease(row, ARGV[3], NEVER)
    end
  end
  for _, row in ipairs(held_by(ARGV[3], -1)) do
    if not wanted[row] then
      end_lease(row)
      announce()
    end
  end
end
if action == 'synced' or action == 'forget' then
  call('HDEL', TROUBLE, 'label-studio', 'label-studio:attempts', 'label-studio:rest')
end
return 1
