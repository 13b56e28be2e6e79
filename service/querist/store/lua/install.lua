#!lua
-- Makes a restored draft this session. ARGV: the parts it must have, its prefix, session fields...
-- include: models, tasks
if field('version') then return { 'exists', ID } end
if call('HGET', ARGV[2] .. 'session', 'parts') ~= ARGV[1] then return { 'expired' } end
for _, key in ipairs({ SESSION, DOCUMENTS, IDS, LOG, SERVED, VOTES, OPEN, VOTED, LAYOUTS, KEPT, LLM, LLM_SENT, LLM_ANSWERS,
  FILES, BLANKS, LINES, CERTIFICATE, unpack(model_keys(ARGV[2])) }) do
  local draft = ARGV[2] .. string.sub(key, #P + 1)
  if call('PERSIST', draft) == 1 then call('RENAME', draft, key) end
end
call('HDEL', SESSION, 'parts')
call('HSET', SESSION, unpack(ARGV, 3))
call('SADD', SESSIONS, ID)
if counter('rows') == 0 then return { 'ok' } end
prepare()
return { 'ok' }
