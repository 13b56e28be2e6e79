#!lua
-- Leases queries from the published ranking; computes nothing. A large poll runs this several times.
-- ARGV: version, annotator, count, how many of those the caller has already,
-- log length to cover (-1: all of it), 1 if the caller can still wait.
-- Replies { 'wait', log length, milliseconds until a lease ends },
-- or { 'ok' or 'again', log length, fresh, why there are none, picks... }.
-- include: pool, tasks
local STEP = 500 -- documents that one run leases, frees or passes over: other callers wait meanwhile
local STEP_BYTES = 4 * 2 ^ 20 -- of documents that one run hands out, likewise
local PATIENCE = 200 -- log events for which a document waits for the annotator who was drawn for it
local LARGE = 256 -- ranking more slows a round, so one larger poll gets a ranking of its own and leaves no demand

if field('version') ~= ARGV[1] then return { 'stale' } end
local annotator, total, taken, seq, patient = ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5]), ARGV[6] == '1'
if seq < 0 then seq = call('LLEN', LOG) end
local count = math.min(total - taken, STEP)
local function again() return { 'again', seq, 1, '' } end

local expired = call('ZRANGEBYSCORE', LEASES, '-inf', '(' .. NOW, 'LIMIT', 0, STEP)
for _, row in ipairs(expired) do end_lease(row) end
if #expired == STEP then return again() end

local version, ranked_seq, tick, packed, more, stopped, checks = unpack(
  call('HMGET', RANKING, 'version', 'seq', 'tick', 'rows', 'more', 'stopped', 'checks'))
local length, demand = #(packed or '') / 4, tonumber(call('GET', DEMAND))
local function ask_for_longer_rankings()
  if total >= (demand or 0) and (patient or total <= LARGE) then
    call('SET', DEMAND, total, 'EX', total > LARGE and 3 or 60) -- a caller who waits comes back every second
  end
end
if demand or total > length then ask_for_longer_rankings() end

local current = version == ARGV[1]
local fresh = (current and tonumber(ranked_seq) >= seq) or counter('rows') == 0
local working = patient and call('HEXISTS', TROUBLE, 'round') == 0
  and (version or call('HEXISTS', TROUBLE, 'features') == 0)
local function later()
  local expiry = call('ZRANGE', LEASES, 0, 0, 'WITHSCORES')[2]
  return { 'wait', seq, expiry and expiry - NOW + 1 or -1 }
end
if working and not fresh then return later() end

local ranked, place = {}, {}
for i = 1, length do
  ranked[i] = string.format('%d', (struct.unpack('<i4', packed, 4 * i - 3)))
  place[ranked[i]] = i
end
local reasons = cjson.decode(call('HGET', RANKING, 'reasons') or '[]')

local picks, picked, new_reason = held_by(annotator, count, taken), {}, {}
local function free(row) return not picked[row] and call('HEXISTS', HOLDERS, row) == 0 end
local function pick(row, reason)
  picks[#picks + 1], picked[row], new_reason[row] = row, true, reason
end

-- Visits a sorted set from a rank up to a score, until there are enough picks or `visit` returns true.
local function scan(set, rank, below, wanted, visit)
  while #picks < wanted do
    local page = call('ZRANGE', set, rank, rank + 31, 'WITHSCORES')
    if #page == 0 then return end
    for i = 1, #page, 2 do
      if #picks >= wanted or tonumber(page[i + 1]) >= below or visit(page[i], page[i + 1]) then return end
    end
    rank = rank + 32
  end
end

-- Picks the rows that the annotator has not answered, of those in a set with a score above `start` and under `below`.
-- The set is in order of the last answer. CAUGHT_UP remembers how far they have answered all, so those rows are passed
-- over only once. Returns true if the script must run again first. `suits` may leave a row to others.
local function pick_unanswered(set, start, below, wanted, reason, suits)
  if #picks >= wanted then return false end
  local bookmark = string.format('%s:%.0f', redis.sha1hex(annotator), start)
  local from = call('HGET', CAUGHT_UP, bookmark) or string.format('(%.0f', start)
  local caught_up, passed, unbroken = from, 0, true
  scan(set, call('ZCOUNT', set, 0, from), below, wanted, function(row, score)
    local answers = answers_on(row)
    if not answers.people[annotator] then
      unbroken = false
      if free(row) and (not suits or suits(row, answers, score)) then pick(row, reason) end
    elseif unbroken then caught_up, passed = score, passed + 1 end
    return passed == 4 * STEP
  end)
  if caught_up ~= from then call('HSET', CAUGHT_UP, bookmark, caught_up) end
  return passed == 4 * STEP
end

local budget = counter('budget')
stopped = (current and stopped == '1') or (budget > 0 and counter('labelled') >= budget)

-- Picks further opinions for `overlap`, on the documents nearest to it first. Returns true as `pick_unanswered` does.
local overlap = counter('overlap')
local function pick_for_overlap(suits)
  for voters = overlap - 1, 1, -1 do
    if pick_unanswered(VOTED, voted_score(voters, 0), voted_score(voters + 1, 0), count, nil, suits) then return true end
  end
end

-- People who poll in turn would always get the same partner. So for a while, each document waits for one of those at
-- work, who is drawn by lot.
local team, is_at_work = overlap > 1 and cjson.decode(call('HGET', RANKING, 'team') or '[]') or {}, false
for _, name in ipairs(team) do is_at_work = is_at_work or name == annotator end
local function is_drawn(row, answers, score)
  if seq - score % voted_score(1, 0) > PATIENCE then return true end
  local others = {}
  for _, name in ipairs(team) do
    if not answers.people[name] then others[#others + 1] = name end
  end
  table.sort(others)
  return others[1 + math.floor(shuffled(row, answers.voters) * #others)] == annotator
end
local mixing = is_at_work and #team > overlap
if pick_for_overlap(mixing and is_drawn) then return again() end

-- Second opinions, which the round chose for each annotator. Label Studio's queue, whose name begins with a space,
-- gets none: its tasks go to anyone.
if current and checks and checks ~= '' and string.sub(annotator, 1, 1) ~= ' ' then
  local lists, due = cjson.decode(checks), stopped and 0 or tonumber(call('HGET', RANKING, 'checks_due'))
  for _, check in ipairs(lists[annotator] or lists['']) do
    local row, reason, voters = unpack(check)
    if #picks < count and (due > 0 or reason == 'requested') and free(row) then
      local answers = answers_on(row)
      local has_answered = answers.people[annotator] or (answers.final or {})[2] == annotator
      if answers.voters == voters and is_labelled(answers) and not has_answered then
        pick(row, reason)
        if reason ~= 'requested' then due = call('HINCRBY', RANKING, 'checks_due', -1) end
      end
    end
  end
end

local wanted = stopped and 0 or count
if budget > 0 then wanted = math.min(wanted, #picks + budget - counter('labelled') - call('ZCARD', LEASES)) end
local function can_serve(row, reason)
  local score = tonumber(call('ZSCORE', OPEN, row))
  if score then return score < 1 end
  local answers = answers_on(row)
  return checks_import(answers, reason) and not answers.people[annotator]
end
for i, row in ipairs(ranked) do
  if #picks >= wanted then break end
  if free(row) and can_serve(row, reasons[i]) then pick(row, reasons[i]) end
end
if #picks < wanted and more == '1' then -- the ranking ran out, and a longer one can be had
  ask_for_longer_rankings()
  if tick == field('tick') then wake() end
  if working then return later() end
  fresh = false
end
scan(OPEN, 0, 1, wanted, function(row) if free(row) then pick(row, 'random') end end)
if pick_unanswered(OPEN, 1, math.huge, wanted, 'random') then return again() end -- what others have skipped
if mixing and pick_for_overlap() then return again() end -- nobody idles while a document waits

local function why_empty()
  if counter('pool') == 0 then return 'no_documents' end
  local open = call('ZCARD', OPEN) > 0
  if stopped and (open or fresh and length > 0) then return 'stopped' end
  local leased = false
  scan(LEASES, 0, math.huge, 1, function(row)
    leased = not answers_on(row).people[annotator]
    return leased
  end)
  return leased and 'all_leased' or open and 'only_skipped' or 'all_labelled'
end

local empty = taken + #picks == 0
if empty and patient then return later() end

local reply = { 'ok', seq, fresh and 1 or 0, empty and why_empty() or '' }
local proba = current and #picks > 0 and length > 0 and call('HGET', RANKING, 'proba')
local width, bytes = proba and #proba / length, 0
for _, row in ipairs(picks) do
  if bytes > STEP_BYTES then
    reply[1] = 'again'
    break
  end
  if picked[row] then
    start_lease(row, annotator, NOW + counter('lease_ms'))
    if new_reason[row] and call('HSET', SERVED, row, new_reason[row]) == 1 then
      call('HSET', SERVED_AT, row, call('LLEN', LOG))
    end
  else call('ZADD', LEASES, NOW + counter('lease_ms'), row) end
  local document, reason = call('HGET', DOCUMENTS, row), call('HGET', SERVED, row)
  local shown = width and reason and reason ~= 'audit' and not SECOND_OPINIONS[reason] and place[row]
  bytes = bytes + #document
  reply[#reply + 1] = { document, reason or 'overlap', shown and string.sub(proba, (shown - 1) * width + 1, shown * width) or '' }
end
if #picks == count and taken + count < total then reply[1] = 'again' end

if total > LARGE and reply[1] == 'ok' then -- rounds prepare for the next such poll only if they come regularly
  local regular = NOW - (tonumber(call('HGET', RANKING, 'large_poll')) or 0) < 60000
  call('HSET', RANKING, 'large_poll', NOW)
  if regular then call('SET', DEMAND, total, 'EX', 60)
  elseif tonumber(call('GET', DEMAND)) == total then call('DEL', DEMAND) end
end
return reply
