#!lua flags=allow-oom
-- Says whether a committed batch is still being applied.
-- include: batch
if batch_applying() then return batch_busy() end
call('SREM', BATCHES, ID) -- its session may have been deleted
return { 'ok' }
