#!lua flags=allow-oom
-- Notes the deletions that have left the append-only file, and the next attempt at a rewrite ('' for none).
-- ARGV: the attempt that the caller read, the deletions that are done, the next attempt. 0 if another was quicker.
if (call('GET', REWRITE_ATTEMPT) or '') ~= ARGV[1] then return 0 end
if call('DECRBY', REWRITE_DUE, ARGV[2]) <= 0 then call('DEL', REWRITE_DUE) end
if ARGV[3] == '' then call('DEL', REWRITE_ATTEMPT) else call('SET', REWRITE_ATTEMPT, ARGV[3]) end
return 1
