#!lua
-- Adds documents, and updates and labels those that are there. store/uploads.py has decided which is which.
-- Header: the kind of vectors, the kind of labels, their source, the file's layout as JSON or ''.
-- Items: id, row ('pool' or 'test' for a new one), JSON or '' to keep it, how many labels of this kind and source
-- the document had when its new ones were worked out, then those, as `record` takes them.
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

local function check(header, items)
  if header[1] ~= '-' and (field('width') or header[1]) ~= header[1] then return { 'width', 0, field('width') } end
  for index, item in ipairs(items) do
    local row = row_of(item[1])
    local moved = row ~= (not is_new(item) and item[2] or nil)
    if moved or (row and item[FIRST_LABEL] and count_labels(row, header[2], header[3]) ~= item[4]) then
      return { 'raced', index - 1 }
    end
  end
  return { 'ok' }
end

local function apply(header, items, step)
  local rows, tests, seed = counter('rows'), counter('tests'), field('seed')
  local rows_before, tests_before = rows, tests
  for _, item in ipairs(items) do
    local id, row = item[1], item[2]
    if row == 'pool' then
      row, rows = tostring(rows), rows + 1
      call('ZADD', OPEN, shuffled(row, seed), row)
    elseif row == 'test' then
      tests = tests + 1
      row = tostring(-tests)
    elseif row_of(id) ~= row then row = nil end -- deleted since its check
    if row then
      if is_new(item) then call('HSET', IDS, id, row) end
      if not is_new(item) and string.find(item[3], '"keywords":', 1, true) then drop_signatures() end
      if item[3] ~= '' then call('HSET', DOCUMENTS, row, item[3]) end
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
  end
  if counter('rows') > start.rows or counter('tests') > start.tests then
    pool_grew(start.rows)
  elseif call('LLEN', LOG) > start.log then
    announce()
    unsettle()
  end
end

return batch({ check = check, apply = apply, finish = finish })
