#!lua flags=allow-oom
-- What a round starts from, if it has the lease. ARGV: token, the log events that the worker already has.
-- include: pool, tasks
if not field('version') or not holds_lease('round', ARGV[1]) then return false end
-- Only a task that waited in its queue writes here: a write costs a sync of the disk.
if work_lease('round').expires < NOW + LEASE_MILLISECONDS / 2 then grant_lease('round', ARGV[1]) end
return {
  NOW,
  call('HMGET', SESSION, 'version', 'tick', 'ready_at', 'rows', 'revision'),
  call('HMGET', EPOCH, 'id', 'features', 'blocks', 'encoders'),
  call('LLEN', LOG),
  call('LRANGE', LOG, ARGV[2], ARGV[2] + 999),
  pending_queries(),
  call('GET', KEPT),
  call('GET', DEMAND),
  call('HGET', RANKING, 'seq'),
  call('HGET', TROUBLE, 'round:attempts'),
}
