#!lua flags=allow-oom
-- A worker's heartbeat, which a full Redis must not silence. ARGV: "queue:name", metric increments.
call('ZADD', WORKERS, clock[1], ARGV[1])
call('ZREMRANGEBYSCORE', WORKERS, 0, clock[1] - 60)
for series, amount in pairs(cjson.decode(ARGV[2])) do call('HINCRBYFLOAT', METRICS, series, amount) end
