#!lua
-- Shows why a kind of work failed, and rests it for longer each time. ARGV: kind, message.
if not field('version') then return end
local attempts = call('HINCRBY', TROUBLE, ARGV[1] .. ':attempts', ARGV[1] == 'round' and 0 or 1)
call('HSET', TROUBLE, ARGV[1], ARGV[2], ARGV[1] .. ':rest', NOW + math.min(2 ^ attempts, 120) * 500)
announce()
