#!lua
-- Gives a session's rounds to one worker. ARGV: token, lease in milliseconds.
if not field('version') or resting('round') or not call('SET', OWNER, ARGV[1], 'NX', 'PX', ARGV[2]) then
  return 0
end
-- A round that kills its worker reports nothing, so attempts are counted beforehand.
local attempts = call('HINCRBY', TROUBLE, 'round:attempts', 1)
if attempts > 3 then
  call('HSET', TROUBLE, 'round:rest', NOW + math.min(2 ^ (attempts - 3), 60) * 1000)
  call('HSETNX', TROUBLE, 'round', 'Workers keep dying in this session\'s rounds. Check their memory and logs.')
end
call('DEL', SUMMONED)
return 1
