#!lua
-- Keeps the embeddings of documents that still exist, if they are of the session's first encoders.
-- ARGV: those encoders, then three for each document: row, field, their vectors one after another.
local recorded = field('encoders')
if not recorded or string.sub(recorded .. '\n', 1, #ARGV[1] + 1) ~= ARGV[1] .. '\n' then return end
if call('HGET', EMBEDDINGS, 'encoder') ~= recorded then
  call('UNLINK', EMBEDDINGS)
  call('HSET', EMBEDDINGS, 'encoder', recorded)
end
for i = 2, #ARGV, 3 do
  if call('HEXISTS', DOCUMENTS, ARGV[i]) == 1 and call('HSTRLEN', EMBEDDINGS, ARGV[i + 1]) < #ARGV[i + 2] then
    call('HSET', EMBEDDINGS, ARGV[i + 1], ARGV[i + 2])
  end
end
