#!lua
-- Stores quality figures, unless the settings have changed. ARGV: version, the learning curve's basis,
-- 1 if the curve still lacks points, then fields and values.
if field('version') ~= ARGV[1] then return end
if call('HGET', QUALITY, 'basis') ~= ARGV[2] then call('UNLINK', QUALITY) end
call('HSET', QUALITY, 'basis', ARGV[2], unpack(ARGV, 4))
if ARGV[3] == '1' then call('ZADD', UNASSESSED, 'NX', NOW, ID) end
