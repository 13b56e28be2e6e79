-- The pool's state: leases on documents, votes, and the label log that they follow from.
-- Scripts only keep track of who has answered. Which label wins is decided in sessions/votes.py.
local function row_of(id) return string.match(call('HGET', IDS, id) or '', '%S+') end

local function start_lease(row, annotator, expiry)
  local entry = string.format('%s:%012d:%s', redis.sha1hex(annotator), call('HINCRBY', SESSION, 'serial', 1), row)
  call('ZADD', HELD, 0, entry)
  call('HSET', HOLDERS, row, entry)
  call('ZADD', LEASES, expiry, row)
  call('SETBIT', LEASED, row, 1)
end

local function end_lease(row)
  local entry = call('HGET', HOLDERS, row)
  if not entry then return end
  call('ZREM', HELD, entry)
  call('HDEL', HOLDERS, row)
  call('ZREM', LEASES, row)
  call('SETBIT', LEASED, row, 0)
end

local function holds(annotator, row)
  local entry = call('HGET', HOLDERS, row)
  return entry and string.sub(entry, 1, 40) == redis.sha1hex(annotator)
end

-- What a round needs to know of the leases: the queries that are out, as { row, reason }. Of very many it gets
-- only each holder's newest, and a bitmap of all. More queries here spread batches better, and slow each round.
local function pending_queries()
  local most, most_each = 256, 8
  local newest = call('ZREVRANGEBYSCORE', LEASES, '+inf', NOW, 'LIMIT', 0, most)
  if #newest == 0 then return { {}, '' } end
  local reasons = call('HMGET', SERVED, unpack(newest))
  local holders, counts, pending = #newest == most and call('HMGET', HOLDERS, unpack(newest)), {}, {}
  for i, row in ipairs(newest) do
    local holder = holders and string.sub(holders[i], 1, 40)
    if holder then counts[holder] = (counts[holder] or 0) + 1 end
    if reasons[i] and not (holder and counts[holder] > most_each) then
      table.insert(pending, 1, { tonumber(row), reasons[i] })
    end
  end
  return { pending, holders and call('GET', LEASED) or '' }
end

-- The rows that an annotator holds, oldest first.
local function held_by(annotator, limit, offset)
  local who, rows = redis.sha1hex(annotator), {}
  local entries = call('ZRANGEBYLEX', HELD, '[' .. who .. ':', '(' .. who .. ';', 'LIMIT', offset or 0, limit)
  for i, entry in ipairs(entries) do rows[i] = string.match(entry, '[^:]+$') end
  return rows
end

-- A row's entry in VOTES, as two tables. The first maps each annotator, imports among them, to
-- 'cursor:class keys' or 'skip'. The second is stored under the empty name, which no annotator has:
--   verified: true if the imports are people's     final: { annotator, class keys }
--   weak: source -> class keys                     retracted: source or import -> the class keys taken back
local function votes_on(row)
  local votes = cjson.decode(call('HGET', VOTES, row) or '{}')
  local other = votes[''] or {}
  votes[''] = nil
  return votes, other
end

local function save_votes(row, votes, other)
  votes[''] = next(other) and other or nil
  if next(votes) then call('HSET', VOTES, row, cjson.encode(votes)) else call('HDEL', VOTES, row) end
  votes[''] = nil
end

local function classes_of(vote) return vote and string.match(vote, ':(.*)') end

local function is_import(annotator) return annotator == 'import' or string.find(annotator, '^import %(%d+%)$') end

-- How many people have voted, and how many imports.
local function count_votes(votes)
  local people, imports = 0, 0
  for annotator, vote in pairs(votes) do
    if is_import(annotator) then imports = imports + 1 elseif vote ~= 'skip' then people = people + 1 end
  end
  return people, imports
end

local function is_labelled(votes, other)
  local people, imports = count_votes(votes)
  return people + imports > 0 or other.final ~= nil
end

-- Whether the row's only label is an unverified import, so that it may be audited.
local function only_imported(votes, other)
  local people, imports = count_votes(votes)
  return imports > 0 and people == 0 and not other.verified and not other.final
end

-- Whether a person's first or further answer on the row is still of use.
local function wants_answer(row)
  return call('ZSCORE', OPEN, row) or call('ZSCORE', PARTIAL, row) or only_imported(votes_on(row))
end

local function shuffled(row, seed)
  return tonumber(string.sub(redis.sha1hex(seed .. ':' .. row), 1, 8), 16) / 2 ^ 32
end

-- Sets or, with nil, removes `other[group][name]`. Empty groups are not stored.
local function put(other, group, name, value)
  local members = other[group] or {}
  members[name] = value
  other[group] = next(members) and members or nil
end

local function apply_event(votes, other, annotator, kind, classes, cursor)
  if kind == 'weak' or kind == 'retract-weak' then
    put(other, 'retracted', annotator, kind == 'retract-weak' and other.weak and other.weak[annotator] or nil)
    put(other, 'weak', annotator, kind == 'weak' and classes or nil)
  elseif kind == 'final' then other.final = { annotator, classes }
  elseif kind == 'retract-final' then other.final = nil
  elseif kind == 'skip' then votes[annotator] = votes[annotator] or 'skip'
  else
    local before = classes_of(votes[annotator])
    votes[annotator] = kind ~= 'retract' and cursor .. ':' .. classes or nil
    if is_import(annotator) then
      put(other, 'retracted', annotator, kind == 'retract' and before or nil)
      if kind ~= 'retract' or select(2, count_votes(votes)) == 0 then other.verified = kind == 'verified' or nil end
    end
  end
end

-- Appends one event to the log and brings the pool state in line with it. Kinds are in sessions/votes.py.
local function record(step, row, id, annotator, kind, classes, time)
  local weak = kind == 'weak' or kind == 'retract-weak'
  -- Only a person answers a query, so the reason why it was served waits for them.
  local reason = not weak and not is_import(annotator) and call('HGET', SERVED, row)
  local cursor = call('RPUSH', LOG,
    cjson.encode({ step, tonumber(row), annotator, kind, classes, reason or '', time or NOW, id }))
  if reason then call('HDEL', SERVED, row) end

  local votes, other = votes_on(row)
  local was_labelled = is_labelled(votes, other)
  if kind == 'delete' then votes, other = {}, {} else apply_event(votes, other, annotator, kind, classes, cursor) end
  save_votes(row, votes, other)
  if weak or tonumber(row) < 0 then return end

  local labelled, people = is_labelled(votes, other), count_votes(votes)
  if labelled ~= was_labelled then call('HINCRBY', SESSION, 'labelled', labelled and 1 or -1) end
  if labelled or kind == 'delete' then call('ZREM', OPEN, row)
  else call('ZADD', OPEN, next(votes) and 1 + cursor or shuffled(row, field('seed')), row) end
  if people > 0 and people < counter('overlap') and not other.verified and not other.final then
    call('ZADD', PARTIAL, cursor, row)
  else call('ZREM', PARTIAL, row) end
end

-- Whether stored class keys name the same classes as the current `keys`, some having been merged since.
local merged
local function same_classes(stored, keys)
  if not stored or stored == keys then return stored == keys end
  merged = merged or cjson.decode(field('merged'))
  local current, listed = {}, {}
  for key in string.gmatch(stored, '%d+') do current[merged[key] or tonumber(key)] = true end
  for key in pairs(current) do listed[#listed + 1] = key end
  table.sort(listed)
  return table.concat(listed, ',') == keys
end

-- What a label that comes with its document means: 'new', a 'repeat' or a 'conflict'.
-- A label that was retracted is a repeat, so that posting the document again does not bring it back.
local function judge_import(row, annotator, kind, keys)
  local votes, other = votes_on(row)
  if same_classes(other.retracted and other.retracted[annotator], keys) then return 'repeat' end
  if kind == 'weak' then return same_classes(other.weak and other.weak[annotator], keys) and 'repeat' or 'new' end
  if not is_labelled(votes, other) then return 'new' end
  if annotator ~= 'import' and votes.import and not votes[annotator] then return 'new' end -- the file's next vote
  if same_classes(classes_of(votes[annotator]), keys) then
    return kind == 'verified' and not other.verified and 'new' or 'repeat'
  end
  for _, vote in pairs(votes) do
    if same_classes(classes_of(vote), keys) then return 'repeat' end
  end
  return same_classes(other.final and other.final[2], keys) and 'repeat' or 'conflict'
end

local function import_conflicts(row, kind, keys)
  return kind ~= 'weak' and judge_import(row, 'import', kind, keys) == 'conflict'
end

-- Stores a label that came with its document, unless it is a repeat. Its kind is 'label', 'verified' or 'weak'.
local function import_label(step, row, id, annotator, kind, keys)
  if judge_import(row, annotator, kind, keys) == 'repeat' then return end
  record(step, row, id, annotator, kind, keys)
  if kind == 'verified' or (kind == 'label' and call('HGET', SERVED, row) ~= 'audit') then end_lease(row) end
end
