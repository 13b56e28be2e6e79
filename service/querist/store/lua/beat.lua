#!lua flags=allow-oom
-- A worker's heartbeat, which a full Redis must not silence. ARGV: "queue:name", metric increments.
call('ZADD', 'querist:workers', clock[1], ARGV[1])
call('ZREMRANGEBYSCORE', 'querist:workers', 0, clock[1] - 60)
for series, amount in pairs(cjson.decode(ARGV[2])) do call('HINCRBYFLOAT', 'querist:metrics', series, amount) end
