#!lua
-- Shows why a kind of work failed, and rests it for longer each time. ARGV: kind, message.
if not field('version') then return end
local attempts = call('HINCRBY', TROUBLE, ARGV[1] .. ':attempts', 1)
call('HSET', TROUBLE, ARGV[1], ARGV[2], ARGV[1] .. ':rest', NOW + math.min(2 ^ attempts, 120) * 500)
if ARGV[1] == 'round' then call('HDEL', RANKING, 'worker') end
announce()
