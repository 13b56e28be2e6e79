#!lua flags=no-writes
-- Everything that says how a session stands, as of one moment.
return {
  NOW,
  call('HGETALL', SESSION),
  call('HGETALL', TROUBLE),
  call('HMGET', EPOCH, 'id', 'features', 'rows', 'provisional', 'pool', 'test'),
  call('HMGET', STAGING, 'id', 'features', 'rows', 'provisional', 'encode', 'fit'),
  call('HMGET', RANKING, 'tick', 'seq', 'memory', 'stopped', 'version'),
  call('LLEN', LOG),
  call('ZCOUNT', LEASES, NOW, '+inf'),
}
