#!lua
-- Stores answers. ARGV: version, idempotency key, request, annotator, then three for each: id, kind, class keys.
if field('version') ~= ARGV[1] then return { 'stale' } end
local seen = recall(ARGV[2], ARGV[3])
if seen ~= 'new' then return { seen } end
local annotator, rows = ARGV[4], {}
for i = 5, #ARGV, 3 do
  local entry = call('HGET', IDS, ARGV[i])
  if not entry then return { 'missing', ARGV[i] } end
  rows[i] = string.match(entry, '%S+')
end

remember(ARGV[2], ARGV[3])
local step, who = call('LLEN', LOG), redis.sha1hex(annotator)
for i = 5, #ARGV, 3 do
  local row, kind, classes = rows[i], ARGV[i + 1], ARGV[i + 2]
  local vote = votes_on(row)[annotator]
  local repeated = (kind == 'label' and vote and string.match(vote, ':(.*)') == classes)
    or (kind == 'skip' and vote) or (kind == 'retract' and not vote)
  if not repeated then record(step, row, ARGV[i], annotator, kind, classes) end
  local own = string.sub(call('HGET', HOLDERS, row) or '', 1, 40) == who
  if not wants_answer(row) or (own and kind ~= 'retract') then end_lease(row) end
end
return { 'ok', call('LLEN', LOG) > step and wake() or 0 }
