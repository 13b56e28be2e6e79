#!lua flags=allow-oom
-- Deletes a session. ARGV: all its keys.
if not field('version') then return 0 end
call('UNLINK', unpack(ARGV))
end_access()
for _, set in ipairs({ SESSIONS, DIRTY, UNPREPARED }) do call('SREM', set, ID) end
call('ZREM', LINKED, ID)
call('INCR', REWRITE_DUE)
call('PUBLISH', P .. 'inbox', '')
announce()
return 1
