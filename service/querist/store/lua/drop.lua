#!lua flags=allow-oom
-- Deletes a session. ARGV: all its keys.
-- include: access, models
if not field('version') then return 0 end
call('UNLINK', unpack(model_keys(P)))
call('UNLINK', unpack(ARGV))
end_access()
for _, set in ipairs({ SESSIONS, DIRTY, UNPREPARED }) do call('SREM', set, ID) end
for _, set in ipairs({ LINKED, UNASSESSED }) do call('ZREM', set, ID) end
call('INCR', REWRITE_DUE)
announce()
return 1
