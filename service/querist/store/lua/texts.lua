#!lua
-- Keeps the checksums of a block of texts, unless the session is gone. ARGV: version, first row, checksums.
if field('version') ~= ARGV[1] then return { 'stale' } end
call('HSET', TEXTS, ARGV[2], ARGV[3])
return { 'ok' }
