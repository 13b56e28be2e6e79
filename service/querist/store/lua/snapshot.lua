#!lua flags=no-writes
-- What a backup fixes at its start. Rows and the log only grow, so their lengths stand for them.
-- include: batch
if batch_applying() then return false end
return {
  call('HMGET', SESSION, 'origin', 'definition', 'width', 'serial', 'encoders', 'rows', 'tests', 'fit_to', 'versions'),
  call('LLEN', LOG),
  call('HGETALL', SERVED),
  call('GET', KEPT),
  call('HGETALL', MODELS),
  call('GET', CERTIFICATE),
}
