#!lua
-- Remembers rows that the review list has shown. ARGV: seconds to keep them, rows...
if not field('version') then return { 'ok' } end
for i = 2, #ARGV do call('SADD', LISTED, ARGV[i]) end
call('EXPIRE', LISTED, ARGV[1])
return { 'ok' }
