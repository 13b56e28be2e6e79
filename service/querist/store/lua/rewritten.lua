#!lua flags=allow-oom
-- Notes that a rewrite of the append-only file has begun. ARGV: the deletions that it covers.
if call('DECRBY', REWRITE_DUE, ARGV[1]) <= 0 then call('DEL', REWRITE_DUE) end
