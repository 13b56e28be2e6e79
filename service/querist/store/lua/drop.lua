#!lua flags=allow-oom
-- Deletes a session. ARGV: all its keys.
if not field('version') then return 0 end
call('UNLINK', unpack(ARGV))
for _, set in ipairs({ 'sessions', 'dirty', 'unprepared' }) do call('SREM', 'querist:' .. set, ID) end
call('ZREM', 'querist:label-studio', ID)
call('INCR', 'querist:rewrite-due')
call('PUBLISH', P .. 'inbox', '')
announce()
return 1
