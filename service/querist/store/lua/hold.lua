#!lua flags=allow-oom
-- Renews a worker's lease on a session, or with 0 milliseconds ends it. ARGV: token, milliseconds.
if call('GET', OWNER) ~= ARGV[1] then return 0 end
return call('PEXPIRE', OWNER, ARGV[2])
