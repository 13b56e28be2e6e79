-- The pool's state: leases on documents, who has answered which, and the label log that this follows from.
-- Scripts only work out who is still to be asked. Which label counts is decided in sessions/votes.py.
local function row_of(id) return string.match(call('HGET', IDS, id) or '', '%S+') end

local SECOND_OPINIONS = { check = true, disputed = true, requested = true } -- reasons, as in sessions/team.py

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
  if SECOND_OPINIONS[call('HGET', SERVED, row)] then call('HDEL', SERVED, row) end -- it was for this holder alone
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

-- A row's entry in VOTES lists its events, each as { cursor, annotator, kind, class keys, confidence?, note? }.
local function events_on(row) return cjson.decode(call('HGET', VOTES, row) or '[]') end

local SKIPS = { skip = true, none = true }
local TAKEN_BACK_BY = { label = 'retract', final = 'retract-final' }

-- The labels that a 'reopen' event has named as outdated.
local function outdated_labels(events)
  local outdated = {}
  for _, event in ipairs(events) do
    if event[3] == 'reopen' and event[4] ~= '' then outdated[event[4]] = true end
  end
  return outdated
end

-- The latest answers among those events that are not taken back: `people` and `weak` by name, `import`, `verified`
-- and `final`. `voters` counts the people whose answer is a label and not a skip; `none_fits` says that someone
-- answered "none of these".
local function standing(events)
  local answers = { people = {}, weak = {}, voters = 0 }
  local outdated = outdated_labels(events)
  for _, event in ipairs(events) do
    local name, kind = event[2], event[3]
    if kind ~= 'reopen' and outdated[event[4]] then kind = TAKEN_BACK_BY[kind] or 'outdated' end
    if kind == 'label' or kind == 'retract' then answers.people[name] = kind == 'label' and event or nil
    elseif SKIPS[kind] then
      if SKIPS[(answers.people[name] or event)[3]] then answers.people[name] = event end
    elseif kind == 'reopen' then
      for person, answer in pairs(answers.people) do answers.people[person] = not SKIPS[answer[3]] and answer or nil end
    elseif kind == 'weak' or kind == 'retract-weak' then answers.weak[name] = kind == 'weak' and event or nil
    elseif kind == 'retract-import' then answers.import, answers.verified = nil, nil
    elseif kind == 'retract-final' then answers.final = nil
    elseif kind ~= 'outdated' then answers[kind] = event end
  end
  for _, event in pairs(answers.people) do
    if event[3] == 'label' then answers.voters = answers.voters + 1 end
    if event[3] == 'none' then answers.none_fits = true end
  end
  return answers
end

local function answers_on(row) return standing(events_on(row)) end
local function is_settled(answers) return answers.verified or answers.final end
local function import_stands(answers) return answers.import and not answers.none_fits end
local function is_labelled(answers) return (answers.voters > 0 or import_stands(answers) or is_settled(answers)) ~= nil end

local CHECKS = { audit = true, doubtful = true, find = true, changed = true }

-- Whether a query with this reason checks the row's only label, an unverified import.
local function checks_import(answers, reason)
  return CHECKS[reason] and import_stands(answers) and answers.voters == 0 and not is_settled(answers)
end

-- VOTED scores a row by its number of voters, then by its last answer. So `overlap` can change without a rebuild.
local function voted_score(voters, cursor) return voters * 2 ^ 40 + cursor end

-- Ends the row's lease if its holder's answer is of no more use.
local function end_needless_lease(row)
  if call('HEXISTS', HOLDERS, row) == 0 or call('ZSCORE', OPEN, row) then return end
  local answers = answers_on(row)
  local short = answers.voters > 0 and answers.voters < counter('overlap') and not is_settled(answers)
  local reason = call('HGET', SERVED, row)
  local checking = SECOND_OPINIONS[reason] and is_labelled(answers)
  if not short and not checking and not checks_import(answers, reason) then end_lease(row) end
end

local function shuffled(row, seed)
  return tonumber(string.sub(redis.sha1hex(seed .. ':' .. row), 1, 8), 16) / 2 ^ 32
end

local IN_PERSON = { label = true, skip = true, none = true, retract = true, final = true, ['retract-final'] = true, delete = true }

-- Appends one event to the log and brings the pool state in line with it. `answer` is { kind, class keys,
-- confidence?, note? }; the kinds are in sessions/votes.py. The log is never rewritten, so it only says that there
-- was a note: the words are in VOTES, and go when their document is deleted.
local function record(step, row, id, annotator, answer, time)
  local kind, classes, confidence, note = unpack(answer)
  local reason = IN_PERSON[kind] and call('HGET', SERVED, row) -- only a person answers a query
  -- A second opinion is asked of its holder alone. An event with a `time` is replayed, and keeps its reason.
  if SECOND_OPINIONS[reason] and not time and kind ~= 'delete' and not holds(annotator, row) then reason = nil end
  local entry = { step, tonumber(row), annotator, kind, classes, reason or '', time or NOW, id, confidence, note and '' }
  local cursor = call('RPUSH', LOG, cjson.encode(entry))
  if reason then call('HDEL', SERVED, row) end

  local events = events_on(row)
  local was_labelled = is_labelled(standing(events))
  if kind == 'delete' then
    events = {}
    call('HDEL', VOTES, row)
  else
    table.insert(events, { cursor, annotator, unpack(answer) })
    call('HSET', VOTES, row, cjson.encode(events))
  end
  if kind == 'weak' or kind == 'retract-weak' or tonumber(row) < 0 then return end

  local answers = standing(events)
  local labelled = is_labelled(answers)
  if labelled ~= was_labelled then call('HINCRBY', SESSION, 'labelled', labelled and 1 or -1) end
  if labelled or kind == 'delete' then call('ZREM', OPEN, row)
  else call('ZADD', OPEN, next(answers.people) and 1 + cursor or shuffled(row, field('seed')), row) end
  if answers.voters == 0 or is_settled(answers) then call('ZREM', VOTED, row)
  else call('ZADD', VOTED, voted_score(answers.voters, cursor), row) end
end

-- Notes how many rows of the table a document stands for.
local function set_lines(row, count)
  if count > 1 then call('HSET', LINES, row, count) else call('HDEL', LINES, row) end
end

-- Takes a document out of its row, which stays empty.
local function retire(step, row, id)
  record(step, row, id, '', { 'delete', '' })
  end_lease(row)
  call('HDEL', DOCUMENTS, row)
  call('HDEL', LINES, row)
  call('HINCRBY', SESSION, tonumber(row) < 0 and 'test' or 'pool', -1)
end
