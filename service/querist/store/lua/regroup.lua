#!lua flags=allow-oom
-- Changes which records are one paper. store/duplicates.py has worked out the result. ARGV: version, then as JSON
--   seen: { row, SHA-1 of its document, how many events it had }, for each document that this rests on
--   retired: { row, id } of those that leave the pool;  deleted: { id, field of its embedding } of records;  blanks: keys
--   documents: { row or '' for a new one, JSON, its records' ids, lines in the table, events as { id, annotator, answer } }
-- include: batch, pool, tasks
if field('version') ~= ARGV[1] then return { 'stale' } end
if call('EXISTS', BATCH) == 1 then return batch_busy() end
local change = cjson.decode(ARGV[2])
for _, seen in ipairs(change.seen) do
  local document = call('HGET', DOCUMENTS, seen[1])
  if not document or redis.sha1hex(document) ~= seen[2] or #events_on(seen[1]) ~= seen[3] then return { 'raced' } end
end

local step, rows_before = call('LLEN', LOG), counter('rows')
for _, retired in ipairs(change.retired) do retire(step, retired[1], retired[2]) end
for _, deleted in ipairs(change.deleted) do
  call('HDEL', IDS, deleted[1])
  call('HDEL', EMBEDDINGS, deleted[2])
end
for _, key in ipairs(change.blanks) do call('HDEL', BLANKS, key) end
if #change.deleted + #change.blanks > 0 then call('INCR', REWRITE_DUE) end
for _, document in ipairs(change.documents) do
  local row, content, ids, lines, events = unpack(document)
  if row == '' then
    row = tostring(call('HINCRBY', SESSION, 'rows', 1) - 1)
    call('HINCRBY', SESSION, 'pool', 1)
    call('ZADD', OPEN, shuffled(row, field('seed')), row)
  end
  call('HSET', DOCUMENTS, row, content)
  for _, id in ipairs(ids) do call('HSET', IDS, id, row) end
  set_lines(row, lines)
  for _, event in ipairs(events) do record(step, row, event[1], event[2], event[3]) end
  end_needless_lease(row)
end
call('HINCRBY', SESSION, 'revision', 1)
call('HINCRBY', SESSION, 'regroups', 1)
if counter('rows') > rows_before then
  pool_grew(rows_before)
else
  announce()
  unsettle()
end
return { 'ok' }
