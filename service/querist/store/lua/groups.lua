#!lua flags=allow-oom
-- Stores a grouping, and drops the oldest of too many. ARGV: its id, the rows' groups, how many are kept.
if not field('version') then return end
call('HSET', GROUPS, ARGV[1], ARGV[2])
call('ZADD', GROUPS_ORDER, NOW, ARGV[1])
if call('ZCARD', GROUPS_ORDER) > tonumber(ARGV[3]) then call('HDEL', GROUPS, call('ZPOPMIN', GROUPS_ORDER)[1]) end
