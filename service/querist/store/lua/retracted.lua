#!lua
-- Marks imports that the log shows as retracted.
-- ARGV: version, 1 if these are the last, then pairs of row and class keys.
if field('version') ~= ARGV[1] then return { 'stale' } end
for i = 3, #ARGV, 2 do
  local votes, other = votes_on(ARGV[i])
  if not votes.import and not (other.retracted and other.retracted.import) and call('HEXISTS', DOCUMENTS, ARGV[i]) == 1 then
    put(other, 'retracted', 'import', ARGV[i + 1])
    save_votes(ARGV[i], votes, other)
  end
end
if ARGV[2] == '1' then call('HSET', SESSION, 'retractions_marked', 1) end
return { 'ok' }
