#!lua
-- Stores answers, as a batch. Header: the annotator, and 1 if the caller may review.
-- Items: id, then an answer as `record` takes it. The kind 'discard' takes back all that the annotator said of a document.
-- include: batch, pool, tasks
local RETRACTIONS = { 'retract-final', 'retract', 'retract-weak', 'retract-import' }

-- The standing answer that an event of this kind would replace or take back.
local function earlier(answers, annotator, kind)
  if kind == 'weak' or kind == 'retract-weak' then return answers.weak[annotator] end
  if kind == 'final' or kind == 'retract-final' then return answers.final end
  if kind == 'retract-import' then return answers.import or answers.verified end
  return answers.people[annotator]
end

local function changes_something(old, annotator, answer)
  local kind, classes, confidence, note = unpack(answer)
  if string.find(kind, '^retract') then return old end
  if not old or (note and note ~= old[6]) or (tonumber(confidence) and confidence ~= old[5]) then return true end
  if SKIPS[kind] then return SKIPS[old[3]] end -- a skip takes no label back
  return old[2] ~= annotator or old[3] ~= kind or old[4] ~= classes
end

local function store(step, row, id, header, answer)
  local annotator, kind = header[1], answer[1]
  local own = holds(annotator, row)
  -- An answer to the review list is logged even if it only confirms, so that the document leaves the list.
  local reviewing = header[2] == 1 and (kind == 'label' or kind == 'final') and not own and call('SREM', LISTED, row) == 1
  if reviewing then call('HSETNX', SERVED, row, 'review') end
  local old = earlier(answers_on(row), annotator, kind)
  if kind == 'none' and old and old[3] == 'label' then -- unlike a skip, it is an answer in the label's place
    record(step, row, id, annotator, { 'retract', '' })
    old = nil
  end
  if reviewing or changes_something(old, annotator, answer) then record(step, row, id, annotator, answer) end
  if own and (kind == 'label' or SKIPS[kind]) then end_lease(row) else end_needless_lease(row) end
end

-- The kinds of event that would take back all of an annotator's standing answers on a row.
local function retractions(row, annotator)
  local answers, kinds = answers_on(row), {}
  for _, kind in ipairs(RETRACTIONS) do
    if (earlier(answers, annotator, kind) or {})[2] == annotator then table.insert(kinds, kind) end
  end
  return kinds
end

return batch({
  check = function(header, items)
    local discarded = 0
    for i, item in ipairs(items) do
      local row = row_of(item[1])
      if item[2] ~= 'discard' and not row then return { 'unknown', i - 1 } end
      if item[2] == 'discard' and row and #retractions(row, header[1]) > 0 then discarded = discarded + 1 end
    end
    return { 'ok', discarded }
  end,
  apply = function(header, items, step)
    for _, item in ipairs(items) do
      local id, row = item[1], row_of(item[1])
      if row and item[2] == 'discard' then
        for _, kind in ipairs(retractions(row, header[1])) do store(step, row, id, header, { kind, '' }) end
      elseif row then store(step, row, id, header, { unpack(item, 2) }) end
    end
  end,
  finish = function(_, start) if call('LLEN', LOG) > start.log then wake() end end,
})
