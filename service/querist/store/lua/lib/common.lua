-- The files of this folder run before every script. KEYS[1] is the session's prefix, P. Each key of layout.py
-- is a constant here, in capitals. A script checks everything before its first write: Redis does not roll back.
local ID = string.match(P, '{(.*)}')
local call = redis.call
local clock = call('TIME')
local NOW = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function field(name) return call('HGET', SESSION, name) end
local function counter(name) return tonumber(field(name)) or 0 end

local function resting(work) return (tonumber(call('HGET', TROUBLE, work .. ':rest')) or 0) > NOW end

-- 1 if the caller should send a Celery message, so that a worker takes the session on.
local function summon()
  if call('EXISTS', OWNER) == 1 or resting('round') then return 0 end
  return call('SET', SUMMONED, 1, 'NX', 'PX', 1000) and 1 or 0
end

-- Asks for a round. The tick tells a worker whether more has happened since it looked.
local function wake()
  call('HINCRBY', SESSION, 'tick', 1)
  call('SADD', DIRTY, ID)
  call('PUBLISH', P .. 'inbox', '')
  return summon()
end

-- Asks for a round without which the session is not ready.
local function unsettle()
  local summoned = wake()
  call('HSET', SESSION, 'ready_at', field('tick'))
  return summoned
end

local function announce() call('PUBLISH', CHANGES, ID) end
