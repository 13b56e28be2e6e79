#!lua flags=allow-oom
-- A worker's heartbeat, which a full Redis must not silence. It also queues the purge, which must run then too.
-- ARGV: "queue:name", metric increments, 1 if texts were sent to `predict` since the last beat.
local GONE_SECONDS, TEXTS_MILLISECONDS = 60, 3000000
call('ZADD', WORKERS, NOW / 1000, ARGV[1])
for _, gone in ipairs(call('ZRANGEBYSCORE', WORKERS, 0, NOW / 1000 - GONE_SECONDS)) do
  call('UNLINK', ROUNDS_QUEUE .. ':' .. string.match(gone, ':(.*)'))
  call('ZREM', WORKERS, gone)
end
for series, amount in pairs(cjson.decode(ARGV[2])) do call('HINCRBYFLOAT', METRICS, series, amount) end

if ARGV[3] == '1' then call('SET', TEXTS_PASSED, NOW, 'NX') end
if (tonumber(call('GET', TEXTS_PASSED)) or NOW) < NOW - TEXTS_MILLISECONDS then
  call('DEL', TEXTS_PASSED)
  call('INCR', REWRITE_DUE)
end
if call('EXISTS', REWRITE_DUE) == 1 then send_task('purge', ROUNDS_QUEUE) end
