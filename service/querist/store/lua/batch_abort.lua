#!lua flags=allow-oom
-- Drops a batch that was not committed. ARGV: its token.
-- include: batch
if call('HGET', BATCH, 'token') == ARGV[1] and not batch_applying() then
  call('UNLINK', BATCH, BATCH_PARTS)
end
return { 'ok' }
