#!lua flags=allow-oom
-- Deletes a document. ARGV: id, the field of its embedding.
-- include: pool, tasks
local entry = call('HGET', IDS, ARGV[1])
if not entry then return { 'missing', ARGV[1] } end
local row = string.match(entry, '%S+')
record(call('LLEN', LOG), row, ARGV[1], '', { 'delete', '' })
end_lease(row)
call('HDEL', IDS, ARGV[1])
call('HDEL', DOCUMENTS, row)
call('HDEL', EMBEDDINGS, ARGV[2])
call('HINCRBY', SESSION, tonumber(row) < 0 and 'test' or 'pool', -1)
call('INCR', REWRITE_DUE)
wake()
return { 'ok' }
