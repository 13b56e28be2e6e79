#!lua
-- Marks pool documents as kept from predictions, so that rounds ask about them early. ARGV: their ids.
-- include: tasks
if not field('version') then return end
for _, entry in ipairs(call('HMGET', IDS, unpack(ARGV))) do
  local row = entry and tonumber(string.match(entry, '%S+'))
  if row and row >= 0 then call('SETBIT', KEPT, row, 1) end
end
wake()
