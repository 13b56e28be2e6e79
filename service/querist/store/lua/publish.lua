#!lua
-- Ends a round, if it still has the lease. ARGV: token, tick, metric increments, the History's basis, its depth,
-- the count of models, a name and a value for each, then the ranking's fields. Returns 1 if another round is needed.
-- include: tasks
local QUIET, LONGEST = 300, 10000 -- milliseconds until quality is assessed: after the last round, and the first
if not holds_lease('round', ARGV[1]) then return false end

local fields = 7 + 2 * ARGV[6]
if fields > 7 then
  if call('HGET', HISTORY, 'basis') ~= ARGV[4] then call('UNLINK', HISTORY) end
  call('HSET', HISTORY, 'basis', ARGV[4], unpack(ARGV, 7, fields - 1))
  local names = call('HKEYS', HISTORY) -- they sort by age, and 'basis' last
  table.sort(names)
  for i = 1, #names - 1 - ARGV[5] do call('HDEL', HISTORY, names[i]) end
end
if #ARGV >= fields then
  call('HSET', RANKING, 'tick', ARGV[2], unpack(ARGV, fields))
  call('HSETNX', RANKING, 'unassessed', NOW)
  call('ZADD', UNASSESSED, math.min(NOW + QUIET, call('HGET', RANKING, 'unassessed') + LONGEST), ID)
end
for series, amount in pairs(cjson.decode(ARGV[3])) do call('HINCRBYFLOAT', METRICS, series, amount) end
call('HDEL', TROUBLE, 'round', 'round:attempts', 'round:rest')
announce()
if field('tick') ~= ARGV[2] then return 1 end
call('SREM', DIRTY, ID)
call('HDEL', WORK_LEASES, 'round')
return 0
