#!lua flags=allow-oom
-- Notes that a worker no longer has the session in memory. ARGV: its name.
if call('HGET', RANKING, 'worker') == ARGV[1] then call('HDEL', RANKING, 'worker') end
