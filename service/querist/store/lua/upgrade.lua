#!lua flags=allow-oom
-- Gives a session the log and the votes of its upgraded draft, unless another process was quicker.
-- ARGV: the format, the draft's prefix, the parts it must have, session fields as JSON, then the header and the parts
-- of a committed batch, if there is one.
-- include: tasks
if not field('version') or field('upgraded') == ARGV[1] or call('GET', FORMAT) == ARGV[1] then return 'done' end
if (call('HGET', ARGV[2] .. 'session', 'parts') or '0') ~= ARGV[3] then return 'expired' end
for _, key in ipairs({ LOG, VOTES, VOTED }) do
  local draft = ARGV[2] .. string.sub(key, #P + 1)
  call('UNLINK', key)
  if call('PERSIST', draft) == 1 then call('RENAME', draft, key) end
end
call('UNLINK', P .. 'partial', CAUGHT_UP, RANKING, HISTORY, QUALITY, SIGNATURES, SIGNATURE_ENDS)
call('HDEL', SESSION, 'merged', 'retractions_marked')
call('HSET', SESSION, 'upgraded', ARGV[1], unpack(cjson.decode(ARGV[4])))
-- A session from format 1 may still have that format's features. They are fitted again, from the stored embeddings.
if next(cjson.decode(field('definition')).picked) then call('UNLINK', EPOCH, STAGING) end
if ARGV[5] then
  call('HSET', BATCH, 'header', ARGV[5])
  for i = 6, #ARGV do call('LSET', BATCH_PARTS, i - 6, ARGV[i]) end
end
call('INCR', REWRITE_DUE) -- earlier releases left the texts of `predict` in the append-only file
if counter('rows') > 0 then prepare() end
return 'done'
