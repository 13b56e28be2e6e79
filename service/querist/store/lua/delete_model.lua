#!lua flags=allow-oom
-- Deletes a saved version, unless it is served. ARGV: its number.
-- include: models
if call('HEXISTS', MODELS, ARGV[1]) == 0 then return { 'unsaved' } end
if field('serving') == ARGV[1] then return { 'served' } end
call('HDEL', MODELS, ARGV[1])
call('UNLINK', model_key(ARGV[1]))
call('INCR', REWRITE_DUE) -- it may hold the vectors of deleted documents
return { 'ok' }
