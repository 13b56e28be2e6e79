#!lua flags=allow-oom
-- Takes, renews or releases the lease on a kind of work. ARGV: work, token, action. Returns the time if it did.
-- include: tasks
local work, token, action = ARGV[1], ARGV[2], ARGV[3]
if not (holds_lease(work, token) or (action == 'take' and not is_leased(work))) then return false end
if action == 'release' then call('HDEL', WORK_LEASES, work) else grant_lease(work, token) end
return NOW
