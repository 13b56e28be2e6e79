-- All-or-nothing writes of any size, in short scripts; store/batches.py drives them and says how.
-- ARGV: action, token, then for all actions but 'apply': version, idempotency key, request, subject, header, items.
-- BATCH holds the write in progress, and BATCH_PARTS its items. Both expire until it is committed.
-- include: idempotency
local STAGING_MILLISECONDS = 20000 -- that an uncommitted batch outlives its last part
local ABANDONED_MILLISECONDS = 2000 -- without progress, after which anyone may go on with a committed batch

-- What a script replies if it must wait for the batch in progress: with its script and token, if it is abandoned.
local function batch_busy()
  local script, token, progressed = unpack(call('HMGET', BATCH, 'script', 'token', 'progressed'))
  if progressed and NOW > progressed + ABANDONED_MILLISECONDS then return { 'busy', script, token } end
  return { 'busy' }
end

-- Whether a batch is committed and only partly applied.
local function batch_applying() return call('HEXISTS', BATCH, 'progressed') == 1 end

local function batch_start() return { log = call('LLEN', LOG), rows = counter('rows'), tests = counter('tests') } end

-- Commits a batch that needs no check, in place of any that is only staged. Whoever comes next applies it.
local function commit_batch(script, token, header, parts)
  call('UNLINK', BATCH, BATCH_PARTS)
  call('HSET', BATCH, 'token', token, 'script', script, 'subject', script, 'header', header,
    'start', cjson.encode(batch_start()), 'progressed', 0)
  for _, part in ipairs(parts) do call('RPUSH', BATCH_PARTS, cjson.encode(part)) end
  call('SADD', BATCHES, ID)
end

local function apply_next_part(steps)
  local token, header, start, step, length = unpack(call('HMGET', BATCH, 'token', 'header', 'start', 'step', 'length'))
  if token ~= ARGV[2] or not start then return { 'ok' } end -- another caller has finished it
  header = cjson.decode(header)
  local now = call('LLEN', LOG)
  step = tonumber(length) == now and tonumber(step) or now -- other events in between begin a new step
  steps.apply(header, cjson.decode(call('LPOP', BATCH_PARTS)), step)
  if call('EXISTS', BATCH_PARTS) == 1 then
    call('HSET', BATCH, 'step', step, 'length', call('LLEN', LOG), 'progressed', NOW)
    return { 'more' }
  end
  call('DEL', BATCH)
  call('SREM', BATCHES, ID)
  steps.finish(header, cjson.decode(start))
  return { 'ok' }
end

-- `steps` has three functions:
--   check(header, items) writes nothing, and returns { 'ok', counts... } or { a refusal, the item's index from 0, ... }
--   apply(header, items, step) cannot refuse, though documents may have been deleted or labelled since their check
--   finish(header, start) runs once; `start` has the `log`, `rows` and `tests` that there were before the first item
local function batch(steps)
  local action, token, subject = ARGV[1], ARGV[2], ARGV[6]
  if action == 'apply' then return apply_next_part(steps) end
  if field('version') ~= ARGV[3] then return { 'stale' } end
  local holder, held_subject = unpack(call('HMGET', BATCH, 'token', 'subject'))
  if action == 'stage' or action == 'commit' then
    if holder ~= token then return { 'expired' } end
  elseif holder and (action == 'begin' or subject == held_subject) then return batch_busy() end
  local seen = recall(ARGV[4], ARGV[5])
  if seen ~= 'new' then return { seen } end

  local header, items = cjson.decode(ARGV[7]), cjson.decode(ARGV[8])
  local checked = steps.check(header, items)
  if checked[1] ~= 'ok' then return checked end
  if action == 'whole' then
    local start = batch_start()
    remember(ARGV[4], ARGV[5])
    steps.apply(header, items, start.log)
    steps.finish(header, start)
    return { 'ok', { unpack(checked, 2) } }
  end

  if action == 'begin' then
    call('UNLINK', BATCH_PARTS)
    call('HSET', BATCH, 'token', token, 'script', string.match(token, '^[^:]+'), 'subject', subject, 'header', ARGV[7])
  end
  call('RPUSH', BATCH_PARTS, ARGV[8])
  for _, key in ipairs({ BATCH, BATCH_PARTS }) do
    if action == 'commit' then call('PERSIST', key) else call('PEXPIREAT', key, NOW + STAGING_MILLISECONDS) end
  end
  if action == 'commit' then
    remember(ARGV[4], ARGV[5])
    call('HSET', BATCH, 'start', cjson.encode(batch_start()), 'progressed', NOW)
    call('SADD', BATCHES, ID)
  end
  return { 'ok', { unpack(checked, 2) } }
end
