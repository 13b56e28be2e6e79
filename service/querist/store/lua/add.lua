#!lua
-- Adds documents. ARGV: version, vector width, then five for each: id, digest, JSON, role, class keys or '-'.
if field('version') ~= ARGV[1] then return { 'stale' } end
if (field('width') or ARGV[2]) ~= ARGV[2] then return { 'width', field('width') } end
local merged = cjson.decode(field('merged'))

local function has_label(row, classes)
  for _, vote in pairs(votes_on(row)) do
    local keys, listed = {}, {}
    for key in string.gmatch(string.match(vote, ':(.*)') or '', '%d+') do keys[merged[key] or tonumber(key)] = 1 end
    for key in pairs(keys) do listed[#listed + 1] = key end
    table.sort(listed)
    if vote ~= 'skip' and table.concat(listed, ',') == classes then return true end
  end
  return false
end

local known, labelled = {}, {}
for i = 3, #ARGV, 5 do
  local entry = call('HGET', IDS, ARGV[i])
  if entry then
    local row, digest = string.match(entry, '(%S+) (%S+)')
    if digest ~= ARGV[i + 1] then return { 'content', (i - 3) / 5 } end
    known[i] = row
    if ARGV[i + 4] ~= '-' and count_labels(votes_on(row)) > 0 then
      if not has_label(row, ARGV[i + 4]) then return { 'label', (i - 3) / 5 } end
      labelled[i] = true
    end
  end
end

local rows, tests, seed, step = counter('rows'), counter('tests'), field('seed'), call('LLEN', LOG)
local rows_before, tests_before = rows, tests
for i = 3, #ARGV, 5 do
  local row = known[i]
  if not row then
    if ARGV[i + 3] == 'pool' then
      row, rows = tostring(rows), rows + 1
      call('ZADD', OPEN, shuffled(row, seed), row)
    else
      tests = tests + 1
      row = tostring(-tests)
    end
    call('HSET', DOCUMENTS, row, ARGV[i + 2])
    call('HSET', IDS, ARGV[i], row .. ' ' .. ARGV[i + 1])
  end
  if ARGV[i + 4] ~= '-' and not labelled[i] then
    record(step, row, ARGV[i], 'import', 'label', ARGV[i + 4])
    end_lease(row)
  end
end
local added = rows - rows_before + tests - tests_before
if added == 0 and call('LLEN', LOG) == step then return { 'ok', 0, 0 } end

call('HSET', SESSION, 'rows', rows, 'tests', tests, 'width', ARGV[2])
call('HINCRBY', SESSION, 'pool', rows - rows_before)
call('HINCRBY', SESSION, 'test', tests - tests_before)
return { 'ok', added, pool_grew(rows_before) }
