#!lua
-- Keeps the copy of a model that tells which rows to encode first. ARGV: epoch id, the model's labels, the copy.
if call('HGET', EPOCH, 'id') ~= ARGV[1] then return end
call('HSET', EPOCH, 'copied', ARGV[2], 'copy', ARGV[3], 'ahead', 0)
