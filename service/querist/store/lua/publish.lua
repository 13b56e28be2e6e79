#!lua
-- Ends a round, if its worker still has the lease. ARGV: token, tick, metric increments, ranking fields...
if call('GET', OWNER) ~= ARGV[1] then return 0 end
if #ARGV > 3 then call('HSET', RANKING, 'tick', ARGV[2], unpack(ARGV, 4)) end
for series, amount in pairs(cjson.decode(ARGV[3])) do call('HINCRBYFLOAT', METRICS, series, amount) end
if field('tick') == ARGV[2] then call('SREM', DIRTY, ID) end
call('HDEL', TROUBLE, 'round', 'round:attempts', 'round:rest')
announce()
return 1
