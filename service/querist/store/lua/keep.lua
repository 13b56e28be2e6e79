#!lua
-- Writes derived fields, unless the session is gone or has changed. ARGV: version, key, field, value, ...
if field('version') ~= ARGV[1] then return 0 end
for i = 3, #ARGV, 2 do call('HSET', ARGV[2], ARGV[i], ARGV[i + 1]) end
return 1
