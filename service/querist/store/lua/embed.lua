#!lua
-- Keeps the embeddings of documents that still exist. ARGV: encoder, then three for each: row, field, vector.
if not field('version') then return end
local key = EMBEDDINGS
if call('HGET', key, 'encoder') ~= ARGV[1] then
  call('UNLINK', key)
  call('HSET', key, 'encoder', ARGV[1])
end
for i = 2, #ARGV, 3 do
  if call('HEXISTS', DOCUMENTS, ARGV[i]) == 1 then call('HSET', key, ARGV[i + 1], ARGV[i + 2]) end
end
