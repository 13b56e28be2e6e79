-- The pool's state: leases on documents, votes, and the label log that they follow from.
local function end_lease(row)
  local entry = call('HGET', HOLDERS, row)
  if not entry then return end
  call('ZREM', HELD, entry)
  call('HDEL', HOLDERS, row)
  call('ZREM', LEASES, row)
end

-- The rows that an annotator holds, oldest first.
local function held_by(annotator, limit)
  local who, rows = redis.sha1hex(annotator), {}
  for i, entry in ipairs(call('ZRANGEBYLEX', HELD, '[' .. who .. ':', '(' .. who .. ';', 'LIMIT', 0, limit)) do
    rows[i] = string.match(entry, '[^:]+$')
  end
  return rows
end

local function votes_on(row) return cjson.decode(call('HGET', VOTES, row) or '{}') end

local function count_labels(votes)
  local labels = 0
  for _, vote in pairs(votes) do
    if vote ~= 'skip' then labels = labels + 1 end
  end
  return labels
end

local function shuffled(row, seed)
  return tonumber(string.sub(redis.sha1hex(seed .. ':' .. row), 1, 8), 16) / 2 ^ 32
end

-- Appends one event to the log and brings the pool state in line with it.
local function record(step, row, id, annotator, kind, classes, time)
  local votes = votes_on(row)
  local before = count_labels(votes)
  local reason = call('HGET', SERVED, row)
  local cursor = call('RPUSH', LOG,
    cjson.encode({ step, tonumber(row), annotator, kind, classes, reason or '', time or NOW, id }))
  if reason then call('HDEL', SERVED, row) end

  if kind == 'label' then votes[annotator] = cursor .. ':' .. classes
  elseif kind == 'skip' then votes[annotator] = votes[annotator] or 'skip'
  elseif kind == 'retract' then votes[annotator] = nil
  else votes = {} end
  if next(votes) then call('HSET', VOTES, row, cjson.encode(votes)) else call('HDEL', VOTES, row) end
  if tonumber(row) < 0 then return end

  local labels = count_labels(votes)
  if (labels > 0) ~= (before > 0) then call('HINCRBY', SESSION, 'labelled', labels > 0 and 1 or -1) end
  if labels > 0 or kind == 'delete' then call('ZREM', OPEN, row)
  else call('ZADD', OPEN, shuffled(row, field('seed')) + (next(votes) and 1 or 0), row) end
  if labels > 0 and labels < counter('overlap') and not votes.import then call('ZADD', PARTIAL, cursor, row)
  else call('ZREM', PARTIAL, row) end
end

