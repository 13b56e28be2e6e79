#!lua
-- Stores or gives up the certificate of `finish`, if the round still has its lease. ARGV: token, content.
-- include: tasks
if not holds_lease('round', ARGV[1]) then return false end
call('SET', CERTIFICATE, ARGV[2])
return 1
