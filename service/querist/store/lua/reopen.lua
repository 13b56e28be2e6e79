#!lua
-- Reopens the documents whose answers a change of classes has overtaken. define.lua commits this batch.
-- Header: the keys that are `split` and `removed`, and whether a class was `added`. Items: a first and a last row.
-- include: batch, pool, tasks
local function set_of(keys)
  local set = {}
  for _, key in ipairs(keys) do set[tostring(key)] = true end
  return set
end

-- As `KeyedClasses.read` decides it.
local function is_outdated(label, split, removed)
  local all_removed = label ~= ''
  for key in string.gmatch(label, '%d+') do
    if split[key] then return true end
    all_removed = all_removed and removed[key]
  end
  return all_removed
end

-- The answers that stand on a row, weak labels aside. An import may have given several.
local function standing_events(events)
  local answers = standing(events)
  local found = { answers.final }
  for _, event in ipairs(events) do
    local imported = (event[3] == 'import' or event[3] == 'verified') and answers[event[3]]
    if imported or answers.people[event[2]] == event then table.insert(found, event) end
  end
  return found
end

local function apply(header, rows, step)
  local split, removed = set_of(header.split), set_of(header.removed)
  for number = rows[1], rows[2] do
    local row = string.format('%d', number)
    local events = events_on(row)
    local logged = outdated_labels(events)
    for _, event in ipairs(standing_events(events)) do
      local label = event[4]
      if not logged[label] and (is_outdated(label, split, removed) or (header.added and event[3] == 'none')) then
        logged[label] = true
        record(step, row, cjson.decode(call('HGET', DOCUMENTS, row)).id, '', { 'reopen', label })
      end
    end
  end
end

return batch({ apply = apply, finish = function() announce(); unsettle() end })
