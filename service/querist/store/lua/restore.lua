#!lua
-- Adds records of an archive to a draft session. A refused draft is dropped whole, so this may stop midway.
-- ARGV: parts so far, milliseconds to live, seed, then for each record its type, its row and the rest.
-- include: models, pool
if counter('parts') ~= tonumber(ARGV[1]) then return { 'expired' } end
call('HSET', SESSION, 'parts', ARGV[1] + 1, 'version', 'draft', 'seed', ARGV[3])

local i, outcome = 4, { 'ok' }
while i <= #ARGV do
  local what, row = ARGV[i], ARGV[i + 1]
  if what == 'row' then -- its records' ids as JSON, its JSON, its lines in the table
    for _, id in ipairs(cjson.decode(ARGV[i + 2])) do
      if call('HSETNX', IDS, id, row) == 0 then outcome = { 'twice', id } end
    end
    set_lines(row, tonumber(ARGV[i + 4]))
    call('HSET', DOCUMENTS, row, ARGV[i + 3])
    call('HINCRBY', SESSION, tonumber(row) < 0 and 'test' or 'pool', 1)
    if tonumber(row) >= 0 then call('ZADD', OPEN, shuffled(row, ARGV[3]), row) end
    i = i + 5
  elseif what == 'blank' or what == 'file' then -- its field in place of a row, then its value
    call('HSET', what == 'blank' and BLANKS or FILES, row, ARGV[i + 2])
    i = i + 3
  elseif what == 'event' then -- step, id, annotator, the answer as JSON, time, reason
    if ARGV[i + 7] ~= '' then call('HSET', SERVED, row, ARGV[i + 7]) end
    record(tonumber(ARGV[i + 2]), row, ARGV[i + 3], ARGV[i + 4], cjson.decode(ARGV[i + 5]), tonumber(ARGV[i + 6]))
    i = i + 8
  elseif what == 'layout' then -- its rank in place of a row, then its JSON
    call('ZADD', LAYOUTS, row, ARGV[i + 2])
    i = i + 3
  elseif what == 'kept' then
    call('SETBIT', KEPT, row, 1)
    i = i + 2
  elseif what == 'certificate' then -- its content in place of a row
    call('SET', CERTIFICATE, row)
    i = i + 2
  elseif what == 'sent' then -- its field in place of a row, then the outcome and any answer that is not logged
    call('HSET', LLM_SENT, row, ARGV[i + 2])
    if ARGV[i + 3] ~= '' then call('ZADD', LLM_ANSWERS, 0, ARGV[i + 3]) end
    i = i + 4
  elseif what == 'usage' then -- the count's name in place of a row, then its value
    call('HSET', LLM, row, ARGV[i + 2])
    i = i + 3
  elseif what == 'model' or what == 'piece' then -- its version in place of a row, then its record or bytes
    if what == 'model' then call('HSET', MODELS, row, ARGV[i + 2]) else call('RPUSH', model_key(row), ARGV[i + 2]) end
    i = i + 3
  else -- 'served', then the reason
    call('HSET', SERVED, row, ARGV[i + 2])
    i = i + 3
  end
end
for _, key in ipairs({ SESSION, DOCUMENTS, IDS, LOG, SERVED, VOTES, OPEN, VOTED, LAYOUTS, KEPT, LLM, LLM_SENT, LLM_ANSWERS,
  FILES, BLANKS, LINES, CERTIFICATE, unpack(model_keys(P)) }) do
  call('PEXPIREAT', key, NOW + ARGV[2])
end
return outcome
