#!lua
-- Adds documents, and updates and labels those that are there. store/uploads.py has decided which is which.
-- Header: the kind of vectors, the kind of labels, their source, the file's layout as JSON or ''.
-- Items: id, row ('pool' or 'test' for a new one), JSON or '' to keep it, 1 if that is an update, labels...
local LAYOUTS_KEPT = 200
local FIRST_LABEL = 5

local function is_new(item) return item[2] == 'pool' or item[2] == 'test' end

-- Who casts a document's nth label of this upload, if anyone does, and whether it contradicts earlier ones.
-- Such a label is one more vote, for review. A verified one replaces an unverified; never the reverse.
local function voter(header, row, n, keys)
  local kind, source = header[2], header[3]
  if kind == 'weak' then return source end
  if n > 1 then return 'import (' .. n .. ')' end
  if not import_conflicts(row, kind, keys) then return 'import' end
  local votes, other = votes_on(row)
  if kind == 'verified' and not other.verified then return 'import', true end
  if kind ~= 'verified' and other.verified then return nil, true end
  local name, number = 'import', 1
  while votes[name] do
    number = number + 1
    name = 'import (' .. number .. ')'
  end
  return name, true
end

local function check(header, items)
  if header[1] ~= '-' and (field('width') or header[1]) ~= header[1] then return { 'width', 0, field('width') } end
  local labelled, also_updated, disputed = 0, 0, 0
  for index, item in ipairs(items) do
    local row = row_of(item[1])
    if row ~= (not is_new(item) and item[2] or nil) then return { 'raced', index - 1 } end
    if row and item[FIRST_LABEL] then
      local name, contradicts = voter(header, row, 1, item[FIRST_LABEL])
      if contradicts and header[4] == '' then return { 'label', index - 1 } end
      if contradicts then disputed = disputed + 1 end
      if name and judge_import(row, name, header[2], item[FIRST_LABEL]) ~= 'repeat' then
        labelled, also_updated = labelled + 1, also_updated + item[4]
      end
    end
  end
  return { 'ok', labelled, also_updated, disputed }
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
      if item[3] ~= '' then call('HSET', DOCUMENTS, row, item[3]) end
      for at = FIRST_LABEL, #item do
        local name = voter(header, row, at - FIRST_LABEL + 1, item[at])
        if not name then break end
        import_label(step, row, id, name, header[2], item[at])
      end
    end
  end
  if rows + tests == rows_before + tests_before then return end
  call('HSET', SESSION, 'rows', rows, 'tests', tests, 'width', header[1])
  call('HINCRBY', SESSION, 'pool', rows - rows_before)
  call('HINCRBY', SESSION, 'test', tests - tests_before)
end

local function finish(header, start)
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
