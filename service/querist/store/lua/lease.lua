#!lua
-- Leases queries from the published ranking; computes nothing.
-- ARGV: version, annotator, count, log length to cover (-1: all of it), 1 if the caller can still wait.
if field('version') ~= ARGV[1] then return { 'stale' } end
local annotator, count, seq, patient = ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4]), ARGV[5] == '1'
if seq < 0 then seq = call('LLEN', LOG) end
for _, row in ipairs(call('ZRANGEBYSCORE', LEASES, '-inf', '(' .. NOW)) do end_lease(row) end
if count > 32 and count >= (tonumber(call('GET', DEMAND)) or 0) then
  call('SET', DEMAND, count, 'EX', 60)
end

local version, ranked_seq, tick, packed, reasons, proba, more, stopped = unpack(
  call('HMGET', RANKING, 'version', 'seq', 'tick', 'rows', 'reasons', 'proba', 'more', 'stopped'))
local current = version == ARGV[1]
local fresh = (current and tonumber(ranked_seq) >= seq) or counter('rows') == 0
local working = patient and call('HEXISTS', TROUBLE, 'round') == 0
  and (version or call('HEXISTS', TROUBLE, 'features') == 0)
local function later(summoned)
  local expiry = call('ZRANGE', LEASES, 0, 0, 'WITHSCORES')[2]
  return { 'wait', summoned, seq, expiry and expiry - NOW + 1 or -1 }
end
if working and not fresh then return later(0) end

local ranked, place = {}, {}
for i = 1, #(packed or '') / 4 do
  ranked[i] = tostring((struct.unpack('<i4', packed, 4 * i - 3)))
  place[ranked[i]] = i
end
reasons = cjson.decode(reasons or '[]')

local picks, picked, new_reason = held_by(annotator, count), {}, {}
local function free(row) return not picked[row] and call('HEXISTS', HOLDERS, row) == 0 end
local function pick(row, reason)
  picks[#picks + 1], picked[row], new_reason[row] = row, true, reason
end
-- Visits a sorted set from a rank on, until there are enough picks.
local function scan(set, rank, wanted, visit)
  while #picks < wanted do
    local page = call('ZRANGE', set, rank, rank + 31, 'WITHSCORES')
    if #page == 0 then return end
    for i = 1, #page, 2 do
      if #picks < wanted then visit(page[i], page[i + 1]) end
    end
    rank = rank + 32
  end
end

local budget, overlap = counter('budget'), counter('overlap')
stopped = (current and stopped == '1') or (budget > 0 and counter('labelled') >= budget)
if overlap > 1 then -- second opinions come first
  local from = call('HGET', CAUGHT_UP, annotator) or '0'
  local caught_up, unbroken = from, true
  scan(PARTIAL, call('ZCOUNT', PARTIAL, 0, from), count, function(row, cursor)
    local votes = votes_on(row)
    if not votes[annotator] then
      unbroken = false
      if free(row) and count_votes(votes) < overlap then pick(row, nil) end
    elseif unbroken then caught_up = cursor end
  end)
  if caught_up ~= from then call('HSET', CAUGHT_UP, annotator, caught_up) end
end

local wanted, summoned = stopped and 0 or count, 0
if budget > 0 then wanted = math.min(wanted, #picks + budget - counter('labelled') - call('ZCARD', LEASES)) end
for i, row in ipairs(ranked) do
  if #picks >= wanted then break end
  local open = (tonumber(call('ZSCORE', OPEN, row)) or 1) < 1
  if not open and reasons[i] == 'audit' then
    local votes, other = votes_on(row)
    open = only_imported(votes, other) and not votes[annotator]
  end
  if open and free(row) then pick(row, reasons[i]) end
end
if #picks < wanted and more == '1' then -- the ranking ran out, and a longer one can be had
  if tick == field('tick') then summoned = wake() end
  if working then return later(summoned) end
  fresh = false
end
scan(OPEN, 0, wanted, function(row)
  if free(row) and not votes_on(row)[annotator] then pick(row, 'random') end
end)

if #picks == 0 then
  if patient then return later(summoned) end
  local because, seen = 'all_labelled', 0
  if counter('pool') == 0 then because = 'no_documents'
  elseif stopped and call('ZCARD', OPEN) > 0 then because = 'stopped'
  else
    for _, row in ipairs(call('ZRANGE', LEASES, 0, -1)) do
      if not votes_on(row)[annotator] then seen = seen + 1 end
    end
    if seen > 0 then because = 'all_leased' elseif call('ZCARD', OPEN) > 0 then because = 'only_skipped' end
  end
  return { 'ok', summoned, fresh and 1 or 0, because }
end

local reply = { 'ok', summoned, fresh and 1 or 0, '' }
local width = current and #ranked > 0 and #proba / #ranked
for _, row in ipairs(picks) do
  if picked[row] then
    local entry = string.format('%s:%012d:%s', redis.sha1hex(annotator), call('HINCRBY', SESSION, 'serial', 1), row)
    call('ZADD', HELD, 0, entry)
    call('HSET', HOLDERS, row, entry)
    if new_reason[row] then call('HSET', SERVED, row, new_reason[row]) end
  end
  call('ZADD', LEASES, NOW + counter('lease_ms'), row)
  local reason = call('HGET', SERVED, row)
  local shown = width and reason and reason ~= 'audit' and place[row]
  reply[#reply + 1] = {
    call('HGET', DOCUMENTS, row),
    reason or 'overlap',
    shown and string.sub(proba, (shown - 1) * width + 1, shown * width) or '',
  }
end
return reply
