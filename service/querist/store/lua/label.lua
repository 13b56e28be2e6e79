#!lua
-- Stores answers, as a batch. Header: the annotator. Items: id, kind of event, class keys.
-- The kind 'discard' stands for taking back whatever the annotator has said about a document.
local function changes_something(votes, other, annotator, kind, classes)
  local vote, weak = votes[annotator], other.weak and other.weak[annotator]
  if kind == 'label' then return classes_of(vote) ~= classes end
  if kind == 'skip' then return not vote end
  if kind == 'retract' then return vote end
  if kind == 'weak' then return weak ~= classes end
  if kind == 'retract-weak' then return weak end
  if kind == 'final' then return not other.final or other.final[1] ~= annotator or other.final[2] ~= classes end
  return other.final
end

local function answer(step, row, id, annotator, kind, classes)
  local own = holds(annotator, row)
  -- An answer to the review list is logged even if it only confirms, so that the document leaves the list.
  local reviewing = kind == 'label' and not own and call('SREM', LISTED, row) == 1
  if reviewing then call('HSETNX', SERVED, row, 'review') end
  local votes, other = votes_on(row)
  if reviewing or changes_something(votes, other, annotator, kind, classes) then
    record(step, row, id, annotator, kind, classes)
  end
  if kind == 'weak' or kind == 'retract-weak' or call('HEXISTS', HOLDERS, row) == 0 then return end
  if (own and (kind == 'label' or kind == 'skip')) or not wants_answer(row) then end_lease(row) end
end

local function discard(step, row, id, annotator)
  local _, other = votes_on(row)
  if other.final and other.final[1] == annotator then answer(step, row, id, annotator, 'retract-final', '') end
  answer(step, row, id, annotator, 'retract', '')
  answer(step, row, id, annotator, 'retract-weak', '')
end

return batch({
  check = function(_, items)
    for i, item in ipairs(items) do
      if item[2] ~= 'discard' and not row_of(item[1]) then return { 'unknown', i - 1 } end
    end
    return { 'ok', #items }
  end,
  apply = function(header, items, step)
    for _, item in ipairs(items) do
      local row = row_of(item[1])
      if row and item[2] == 'discard' then discard(step, row, item[1], header[1])
      elseif row then answer(step, row, item[1], header[1], item[2], item[3]) end
    end
  end,
  finish = function(_, start) if call('LLEN', LOG) > start.log then wake() end end,
})
