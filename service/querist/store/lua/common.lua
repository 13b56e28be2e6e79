-- Runs before every script. KEYS[1] is the session's prefix; layout.py says what each key holds.
-- A script checks everything before its first write, because Redis does not roll back.
local P = KEYS[1]
local ID = string.match(P, '{(.*)}')
local SESSION, DOCUMENTS, IDS, LOG = P .. 'session', P .. 'documents', P .. 'ids', P .. 'log'
local SERVED, VOTES, OPEN, PARTIAL = P .. 'served', P .. 'votes', P .. 'open', P .. 'partial'
local LEASES, HELD, HOLDERS = P .. 'leases', P .. 'held', P .. 'holders'
local RANKING, EPOCH, STAGING = P .. 'derived:ranking', P .. 'derived:epoch', P .. 'derived:staging'
local OWNER, TROUBLE = P .. 'derived:owner', P .. 'derived:trouble'
local call = redis.call
local clock = call('TIME')
local NOW = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function field(name) return call('HGET', SESSION, name) end
local function counter(name) return tonumber(field(name)) or 0 end

local function resting(work) return (tonumber(call('HGET', TROUBLE, work .. ':rest')) or 0) > NOW end

-- 1 if the caller should send a Celery message, so that a worker takes the session on.
local function summon()
  if call('EXISTS', OWNER) == 1 or resting('round') then return 0 end
  return call('SET', P .. 'derived:summoned', 1, 'NX', 'PX', 1000) and 1 or 0
end

-- Asks for a round. The tick tells a worker whether more has happened since it looked.
local function wake()
  call('HINCRBY', SESSION, 'tick', 1)
  call('SADD', 'querist:dirty', ID)
  call('PUBLISH', P .. 'inbox', '')
  return summon()
end

-- Asks for a round without which the session is not ready.
local function unsettle()
  local summoned = wake()
  call('HSET', SESSION, 'ready_at', field('tick'))
  return summoned
end

local function announce() call('PUBLISH', 'querist:changes', ID) end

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

-- An Idempotency-Key is 'new', a 'repeat', or 'reused' for another request. Keys are kept for a day.
local function recall(key, request)
  local earlier = key ~= '' and call('HGET', P .. 'once', key)
  return not earlier and 'new' or earlier == request and 'repeat' or 'reused'
end

local function remember(key, request)
  if key == '' then return end
  for _, old in ipairs(call('ZRANGEBYSCORE', P .. 'once-order', 0, NOW - 86400000, 'LIMIT', 0, 8)) do
    call('HDEL', P .. 'once', old)
    call('ZREM', P .. 'once-order', old)
  end
  call('HSET', P .. 'once', key, request)
  call('ZADD', P .. 'once-order', NOW, key)
end
