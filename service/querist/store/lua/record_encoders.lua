#!lua
-- Records a session's encoders. ARGV: version, token, their names, the pool rows that they were chosen for.
-- include: tasks
if field('version') ~= ARGV[1] or not holds_lease('choose_encoders', ARGV[2]) then return end
call('HSET', SESSION, 'encoders', ARGV[3], 'encoders_rows', ARGV[4])
