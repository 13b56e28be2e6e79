#!lua flags=no-writes
-- What a backup fixes at its start. Rows and the log only grow, so their lengths stand for them.
return {
  call('HMGET', SESSION, 'origin', 'definition', 'width', 'serial', 'rows', 'tests', 'fit_to'),
  call('LLEN', LOG),
  call('HGETALL', SERVED),
  call('ZRANGE', PARTIAL, 0, -1, 'WITHSCORES'),
}
