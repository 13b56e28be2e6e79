#!lua flags=no-writes
-- Everything that says how a session stands, as of one moment.
-- include: llm, tasks
return {
  NOW,
  call('HGETALL', SESSION),
  call('HGETALL', TROUBLE),
  call('HMGET', EPOCH, 'id', 'features', 'rows', 'encoders', 'provisional', 'blocks', 'pool', 'test', 'copied', 'ahead'),
  call('HMGET', STAGING, 'id', 'features', 'rows', 'encoders', 'provisional', 'blocks', 'encode', 'fit', 'copied', 'ahead'),
  call('HMGET', RANKING, 'tick', 'seq', 'memory', 'stopped', 'version'),
  call('LLEN', LOG),
  call('ZCOUNT', LEASES, NOW, '+inf'),
  warm_queue() or false,
  call('HMGET', PROGRESS, 'features', 'done'),
  llm_status(),
}
