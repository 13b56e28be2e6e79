#!lua
-- Adds documents, and updates and labels those that are there. store/planning.py has decided which is which.
-- Header: the kind of vectors, the kind of labels, their source, the file's layout as JSON or '', its checksum,
-- its name, the revision that it was matched with or -1, how many duplicates it brings.
-- Items, in which labels are as `record` takes them:
--   id, 'pool' or 'test', JSON, 0, labels...         a new document
--   id, row, JSON, SHA-1 of the JSON it replaces     a changed one
--   id, row, '', count, labels...                    new labels, worked out when this source had given `count`
--   id, 'duplicate', its paper's id, 0, labels...    a record that the paper's JSON has just got
--   id, 'lines', count                               how many rows of the table a document stands for
--   key, 'blank', JSON or '' to delete it            a row without text
-- include: batch, pool, tasks
local LAYOUTS_KEPT = 200
local FIRST_LABEL = 5

local function is_new(item) return item[2] == 'pool' or item[2] == 'test' end

local function count_labels(row, kind, source)
  local count = 0
  for _, event in ipairs(events_on(row)) do
    if event[2] == source and event[3] == kind then count = count + 1 end
  end
  return count
end

-- The search index covers keywords, and its blocks cannot be changed. A block that is being made is refused too.
local function drop_signatures()
  call('UNLINK', SIGNATURES, SIGNATURE_ENDS)
  call('HDEL', WORK_LEASES, 'index_texts')
end

-- Whether the item's document is as it was when the item was worked out.
local function still_holds(header, item)
  if item[2] == 'lines' or item[2] == 'blank' then return true end
  local row = row_of(item[1])
  if is_new(item) or item[2] == 'duplicate' then return not row end
  if row ~= item[2] then return false end
  if item[3] ~= '' then return redis.sha1hex(call('HGET', DOCUMENTS, row)) == item[4] end
  return count_labels(row, header[2], header[3]) == item[4]
end

local function check(header, items)
  if header[1] ~= '-' and (field('width') or header[1]) ~= header[1] then return { 'width', 0, field('width') } end
  if header[7] >= 0 and header[7] ~= counter('revision') then return { 'raced', 0 } end
  for index, item in ipairs(items) do
    if not still_holds(header, item) then return { 'raced', index - 1 } end
  end
  return { 'ok' }
end

local function apply(header, items, step)
  local rows, tests, seed = counter('rows'), counter('tests'), field('seed')
  local rows_before, tests_before = rows, tests
  for _, item in ipairs(items) do
    local id, kind, row = item[1], item[2], nil
    if kind == 'pool' then
      row, rows = tostring(rows), rows + 1
      call('ZADD', OPEN, shuffled(row, seed), row)
    elseif kind == 'test' then
      tests = tests + 1
      row = tostring(-tests)
    elseif kind == 'duplicate' then row = row_of(item[3])
    elseif kind == 'lines' then
      if row_of(id) then set_lines(row_of(id), item[3]) end
    elseif kind == 'blank' then
      if item[3] == '' then call('HDEL', BLANKS, id) else call('HSET', BLANKS, id, item[3]) end
    elseif row_of(id) == kind then row = kind end -- else it was deleted since its check
    if row then
      if row ~= kind then call('HSET', IDS, id, row) end
      if row == kind and string.find(item[3], '"keywords":', 1, true) then drop_signatures() end
      if item[3] ~= '' and kind ~= 'duplicate' then call('HSET', DOCUMENTS, row, item[3]) end
      for at = FIRST_LABEL, #item do record(step, row, id, header[3], item[at]) end
      if item[FIRST_LABEL] and not is_new(item) then end_needless_lease(row) end
    end
  end
  if rows + tests == rows_before + tests_before then return end
  call('HSET', SESSION, 'rows', rows, 'tests', tests, 'width', header[1])
  call('HINCRBY', SESSION, 'pool', rows - rows_before)
  call('HINCRBY', SESSION, 'test', tests - tests_before)
end

local function finish(header, start)
  index_texts()
  if header[4] ~= '' then
    call('ZADD', LAYOUTS, NOW, header[4])
    call('ZREMRANGEBYRANK', LAYOUTS, 0, -1 - LAYOUTS_KEPT)
    call('HINCRBY', SESSION, 'revision', 1)
  end
  if header[6] ~= '' then call('HSETNX', FILES, header[5], header[6]) end
  if counter('rows') > start.rows or counter('tests') > start.tests then
    pool_grew(start.rows)
  elseif call('LLEN', LOG) > start.log or header[8] > 0 then
    announce()
    unsettle()
  end
end

return batch({ check = check, apply = apply, finish = finish })
