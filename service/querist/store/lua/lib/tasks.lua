-- Background work: the one lease, and the Celery tasks that are queued under it. A task is queued by the script
-- that makes it necessary, so no crash can come between the two.
local LEASE_MILLISECONDS = 2500 -- five heartbeats: shorter replaces a dead worker sooner, and a slow one too
local REFIT_SMALL, REFIT_LARGE = 1.25, 2 -- growth of the pool; less keeps features closer to it, at more refits

local function work_lease(work)
  local stored = call('HGET', WORK_LEASES, work)
  return stored and cjson.decode(stored)
end

local function is_leased(work) return (work_lease(work) or { expires = 0 }).expires > NOW end
local function holds_lease(work, token) return (work_lease(work) or {}).token == token end

local function grant_lease(work, token, queue)
  call('HSET', WORK_LEASES, work, cjson.encode({ token = token, expires = NOW + LEASE_MILLISECONDS, queue = queue }))
end

local function resting(work) return (tonumber(call('HGET', TROUBLE, work .. ':rest')) or 0) > NOW end

-- The queue of the living worker that has the session in memory, if there is one.
local function warm_queue()
  local worker = call('HGET', RANKING, 'worker')
  local beat = worker and call('ZSCORE', WORKERS, 'rounds:' .. worker)
  return beat and beat * 1000 > NOW - LEASE_MILLISECONDS and ROUNDS_QUEUE .. ':' .. worker
end

-- Queues querist.NAME(session), as a message of Celery's protocol 2.
local function queue_message(name, id, queue)
  call('LPUSH', queue, cjson.encode({
    body = cjson.encode({ { ID }, {}, {} }),
    ['content-type'] = 'application/json',
    ['content-encoding'] = 'utf-8',
    headers = { lang = 'py', task = 'querist.' .. name, id = id, argsrepr = "('" .. ID .. "',)" },
    properties = { correlation_id = id, delivery_tag = id, delivery_info = { exchange = '', routing_key = queue } },
  }))
end

-- Queues a background task, unless it is queued or running. The task's id is the token of its lease. Returns true
-- if an earlier task was abandoned.
local function send_task(work, queue)
  local lease = work_lease(work)
  local shared = lease and (lease.queue == ROUNDS_QUEUE or lease.queue == BULK_QUEUE or lease.queue == ENDPOINT_QUEUE)
  if lease and (lease.expires > NOW or (shared and call('LLEN', lease.queue) > 0)) then return false end
  if lease and work == 'round' then
    call('HDEL', RANKING, 'worker')
    queue = ROUNDS_QUEUE
  end
  local id = redis.sha1hex(table.concat({ ID, work, clock[1], clock[2] }, ' '))
  grant_lease(work, id, queue)
  queue_message(work, id, queue)
  return lease and true
end

local function send_round()
  if resting('round') or not send_task('round', warm_queue() or ROUNDS_QUEUE) then return end
  -- A round that hangs or kills its worker reports nothing, so it is counted here.
  local attempts = call('HINCRBY', TROUBLE, 'round:attempts', 1)
  if attempts > 3 then
    call('HSET', TROUBLE, 'round:rest', NOW + math.min(2 ^ (attempts - 3), 60) * 1000)
    call('HSETNX', TROUBLE, 'round', "Workers keep dying or hanging in this session's rounds. Check their memory and logs.")
  end
end

-- Asks for a round. The tick tells a running one that more has happened since it began.
local function wake()
  call('HINCRBY', SESSION, 'tick', 1)
  call('SADD', DIRTY, ID)
  send_round()
end

-- Asks for a round without which the session is not ready.
local function unsettle()
  wake()
  call('HSET', SESSION, 'ready_at', field('tick'))
end

-- Whether each whole block of 1,024 pool rows has its signatures, as far as one string in Redis holds them.
local function is_indexed()
  local bytes = call('STRLEN', SIGNATURES)
  return bytes > 500 * 2 ^ 20 or (bytes > 0 and call('LLEN', SIGNATURE_ENDS) or 0) >= math.floor(counter('rows') / 1024)
end

local function index_texts()
  if not is_indexed() then send_task('index_texts', BULK_QUEUE) end
end

-- Asks for the features to be brought in line with the documents and the settings.
local function prepare()
  call('SADD', UNPREPARED, ID)
  send_task('plan_features', ROUNDS_QUEUE)
  index_texts()
  unsettle()
end

-- Follows a request that added documents. Before the first query, the features are refitted after each sizeable
-- request, so that they do not depend on how an upload was cut up. A steady feed refits them only as the pool grows.
local function pool_grew(rows_before)
  local rows, early = counter('rows'), not field('serial')
  local growth = (early or rows <= 1000) and REFIT_SMALL or REFIT_LARGE
  local sizeable = early and rows - rows_before >= math.max(20, rows / 100)
  if sizeable or rows >= growth * counter('fit_to') then call('HSET', SESSION, 'fit_to', rows) end
  announce()
  prepare()
end
