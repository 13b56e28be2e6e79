-- An Idempotency-Key is 'new', a 'repeat', or 'reused' for another request. Keys are kept for a day.
local function recall(key, request)
  local earlier = key ~= '' and call('HGET', ONCE, key)
  return not earlier and 'new' or earlier == request and 'repeat' or 'reused'
end

local function remember(key, request)
  if key == '' then return end
  for _, old in ipairs(call('ZRANGEBYSCORE', ONCE_ORDER, 0, NOW - 86400000, 'LIMIT', 0, 8)) do
    call('HDEL', ONCE, old)
    call('ZREM', ONCE_ORDER, old)
  end
  call('HSET', ONCE, key, request)
  call('ZADD', ONCE_ORDER, NOW, key)
end
