#!lua
-- Ends an annotator's leases. ARGV: annotator, 'all' or 'listed', ids...
local listed, released = {}, 0
for i = 3, #ARGV do
  local entry = call('HGET', IDS, ARGV[i])
  if not entry then return { 'missing', ARGV[i] } end
  listed[string.match(entry, '%S+')] = true
end
for _, row in ipairs(held_by(ARGV[1], -1)) do
  if ARGV[2] == 'all' or listed[row] then
    end_lease(row)
    released = released + 1
  end
end
if released > 0 then announce() end
return { 'ok', released }
