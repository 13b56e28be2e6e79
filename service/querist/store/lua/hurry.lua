#!lua flags=allow-oom
-- Brings a linked session's next sync with Label Studio forward to now.
-- include: tasks
if not call('ZSCORE', LINKED, ID) then return end
call('ZADD', LINKED, 0, ID)
if not resting('label-studio') then send_task('sync', ROUNDS_QUEUE) end
