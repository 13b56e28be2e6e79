#!lua
-- Adds to this hour's counts of predictions. ARGV: the hours to keep, then names and amounts.
if not field('version') then return end
local hour = math.floor(NOW / 3600000)
if call('HEXISTS', DRIFT, hour .. ':' .. ARGV[2]) == 0 then
  for _, name in ipairs(call('HKEYS', DRIFT)) do
    if tonumber(string.match(name, '%d+')) <= hour - ARGV[1] then call('HDEL', DRIFT, name) end
  end
end
for i = 2, #ARGV, 2 do call('HINCRBY', DRIFT, hour .. ':' .. ARGV[i], ARGV[i + 1]) end
