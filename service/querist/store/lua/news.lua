#!lua flags=no-writes
-- What a round starts from. ARGV: token, the log events that the worker already has.
if call('GET', OWNER) ~= ARGV[1] then return false end
local pending = {}
for _, row in ipairs(call('ZRANGEBYSCORE', LEASES, NOW, '+inf')) do
  local reason = call('HGET', SERVED, row)
  if reason and call('ZSCORE', OPEN, row) then pending[#pending + 1] = { tonumber(row), reason } end
end
return {
  NOW,
  call('HMGET', SESSION, 'version', 'tick', 'rows'),
  call('HMGET', EPOCH, 'id', 'features', 'provisional', 'blocks'),
  call('LLEN', LOG),
  call('LRANGE', LOG, ARGV[2], ARGV[2] + 999),
  pending,
  call('GET', DEMAND),
  call('HMGET', RANKING, 'tick', 'seq'),
}
