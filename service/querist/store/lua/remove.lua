#!lua flags=allow-oom
-- Deletes a document, unless it has duplicates or may be getting some. ARGV: id, the field of its embedding.
-- include: pool, tasks
local row = row_of(ARGV[1])
if not row then return { 'missing', ARGV[1] } end
local document, adding = call('HGET', DOCUMENTS, row), call('HGET', BATCH, 'script') == 'add' and call('HGET', BATCH, 'header')
if string.find(document, '"duplicates":', 1, true) or (adding and cjson.decode(adding)[8] > 0) then
  return { 'joined' }
end
retire(call('LLEN', LOG), row, ARGV[1])
call('HDEL', IDS, ARGV[1])
call('HDEL', EMBEDDINGS, ARGV[2])
call('INCR', REWRITE_DUE)
wake()
return { 'ok' }
