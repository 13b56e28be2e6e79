#!lua
-- Takes a session off the bulk workers' list, unless something has happened since they looked. ARGV: tick.
if (field('tick') or ARGV[1]) == ARGV[1] then call('SREM', UNPREPARED, ID) end
