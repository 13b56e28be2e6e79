#!lua
-- The calls to a session's language model; store/llm.py says how they go.
-- ARGV: the action, the endpoint ('' for the session's own), the session's origin or '', then the action's arguments.
-- include: llm, tasks
local IDLE_FACTOR = 10 -- once calls have stopped, plans take at most this share (one in so many) of a thread's time
local endpoint = ARGV[2] ~= '' and ARGV[2] or field('llm') or ''
if not field('version') or endpoint == '' then
  call('SREM', ASKING, ID)
  return false
end
if ARGV[3] ~= '' and ARGV[3] ~= field('origin') then return false end -- a new session has taken the id

local function own(name) return endpoint .. ':' .. name end
local function spent() return tonumber(call('HGET', LLM, own('spent'))) or 0 end
local function planned(name) return tonumber(call('HGET', LLM_PLAN, name)) or 0 end
local function paused() return paused_until(endpoint) > NOW end
local function clear_error() call('HDEL', TROUBLE, 'llm', 'llm:attempts', 'llm:rest') end
local function ranked_tick() return tonumber(call('HGET', RANKING, 'tick')) or 0 end

local function tally(counts)
  for name, amount in pairs(cjson.decode(counts)) do call('HINCRBY', LLM, own(name), amount) end
end

-- A row is free again if its caller died with the call in flight.
local function unsent(row)
  local work, token = string.match(call('HGET', LLM_CALLS, own(row)) or '', '(%S+) (%S+)')
  if work and holds_lease(work, token) then return false end
  return call('HEXISTS', LLM_SENT, own(row)) == 0 and call('HEXISTS', DOCUMENTS, row) == 1
end

-- Changes whenever a new plan could differ from the last.
local function mark() return table.concat({ field('version'), ranked_tick(), planned('changes') }, ' ') end

local actions = {}

-- Queues the task that calls. Once half of the queue is gone and the answers are learnt, also the one that plans.
function actions.advance()
  if resting('llm') or counter('rows') == 0 then return end
  local queued = llm_planned() and call('LLEN', LLM_QUEUE) or 0
  local abandoned = work_lease('ask_llm') and not is_leased('ask_llm')
  if (queued > 0 and not paused()) or has_unlogged(endpoint) or abandoned then send_task('ask_llm', ENDPOINT_QUEUE) end
  local same = call('HGET', LLM_PLAN, 'mark') == mark() and 2 * queued >= planned('size')
  if llm_planned() and (same or 2 * queued > planned('size') or planned('rest') > NOW) then return end
  if not warm_queue() then
    if not work_lease('round') and call('HEXISTS', EPOCH, 'id') == 1 then wake() end
  elseif ranked_tick() >= planned('logged_at') then
    send_task('plan_llm', warm_queue())
  end
end

function actions.standing()
  local busy = is_leased('ask_llm') or has_unlogged(endpoint) or ranked_tick() < planned('logged_at')
  return { mark(), spent(), busy and 1 or 0, llm_planned() and planned('streak') or 0 }
end

function actions.unsent(...)
  local rows = {}
  for _, row in ipairs({ ... }) do rows[#rows + 1] = unsent(row) and tonumber(row) or nil end
  return rows
end

function actions.retry()
  if endpoint ~= field('llm') then return end
  clear_error()
  call('HDEL', LLM_PLAN, 'version')
end

function actions.plan(token, version, seen, milliseconds, cause, message, ...)
  if not holds_lease('plan_llm', token) or version ~= field('version') then return end
  local size = select('#', ...)
  if not llm_planned() then call('UNLINK', LLM_PLAN) end
  call('UNLINK', LLM_QUEUE)
  if size > 0 then call('RPUSH', LLM_QUEUE, ...) end
  if cause ~= '' then clear_error() end
  if cause ~= '' and cause ~= call('HGET', LLM_PLAN, 'cause') then wake() end -- `finish` waits for the end of the calls
  call('HSET', LLM_PLAN, 'version', version, 'mark', seen, 'size', size, 'cause', cause, 'message', message,
    'rest', cause == '' and 0 or NOW + IDLE_FACTOR * milliseconds)
  call('HDEL', WORK_LEASES, 'plan_llm')
  actions.advance()
end

-- Spends one of the budget on a row or, with '', on another question.
function actions.reserve(row, budget, work, token)
  if spent() >= tonumber(endpoint == field('llm') and field('llm_budget') or budget) then return 'spent' end
  if paused() then return 'paused' end
  if row ~= '' then
    if not unsent(row) then return 'sent' end
    call('HSET', LLM_CALLS, own(row), work .. ' ' .. token)
  end
  call('HINCRBY', LLM, own('spent'), 1)
  return 'ok'
end

function actions.take(token, version, most_failures)
  if not holds_lease('ask_llm', token) or version ~= field('version') or not llm_planned() then return end
  if planned('streak') >= tonumber(most_failures) then call('UNLINK', LLM_QUEUE) end
  while not paused() and call('EXISTS', LLM_QUEUE) == 1 do
    local job = call('LPOP', LLM_QUEUE)
    if actions.reserve(string.match(job, '%d+'), 0, 'ask_llm', token) == 'ok' then return { job, planned('size') } end
  end
end

-- Needs no lease: the call is paid for, so its answer is kept.
function actions.settle(row, outcome, answer, counts)
  tally(counts)
  if row == '' then return end
  call('HDEL', LLM_CALLS, own(row))
  if call('HSETNX', LLM_SENT, own(row), outcome) == 1 and answer ~= '' then call('ZADD', LLM_ANSWERS, 0, own(answer)) end
  if endpoint ~= field('llm') then return end
  call('HSET', LLM_PLAN, 'streak', answer == '' and planned('streak') + 1 or 0)
  if answer ~= '' then clear_error() end
end

function actions.refund(row, job, pause, counts)
  tally(counts)
  call('HINCRBY', LLM, own('spent'), -1)
  call('HDEL', LLM_CALLS, own(row))
  if tonumber(pause) > 0 then call('HSET', ENDPOINT_PAUSES, endpoint, math.max(NOW + pause, paused_until(endpoint))) end
  if job ~= '' and llm_planned() then call('RPUSH', LLM_QUEUE, job) end
end

function actions.strike(row) return call('HINCRBY', LLM_PLAN, 'strikes:' .. row, 1) end

function actions.logged(...)
  for _, answer in ipairs({ ... }) do call('ZREM', LLM_ANSWERS, own(answer)) end
  call('HSET', LLM_PLAN, 'logged_at', counter('tick'), 'cause', '', 'rest', 0, 'changes', planned('changes') + 1)
end

function actions.done(token, fault)
  if not holds_lease('ask_llm', token) then return end
  call('HDEL', WORK_LEASES, 'ask_llm')
  if fault ~= '' and fault ~= call('HGET', LLM_PLAN, 'fault') then wake() end -- `finish` goes on without it
  call('HSET', LLM_PLAN, 'fault', fault, 'changes', planned('changes') + 1)
end

return actions[ARGV[1]](unpack(ARGV, 4))
