#!lua flags=allow-oom
-- A worker's heartbeat, which a full Redis must not silence. It also queues the purge, which must run then too.
-- ARGV: "queue:name", metric increments.
-- include: tasks
local GONE_SECONDS = 60
call('ZADD', WORKERS, NOW / 1000, ARGV[1])
for _, gone in ipairs(call('ZRANGEBYSCORE', WORKERS, 0, NOW / 1000 - GONE_SECONDS)) do
  call('UNLINK', ROUNDS_QUEUE .. ':' .. string.match(gone, ':(.*)'))
  call('ZREM', WORKERS, gone)
end
for series, amount in pairs(cjson.decode(ARGV[2])) do call('HINCRBYFLOAT', METRICS, series, amount) end
if call('EXISTS', REWRITE_DUE) == 1 then send_task('purge', ROUNDS_QUEUE) end
