#!lua
-- Appends a block of signatures, or with none only says which is next. ARGV: token, the block's number, the block.
-- include: tasks
if not field('version') or not holds_lease('index_texts', ARGV[1]) then return false end
if call('STRLEN', SIGNATURES) ~= (tonumber(call('LINDEX', SIGNATURE_ENDS, -1)) or 0) then
  call('UNLINK', SIGNATURES, SIGNATURE_ENDS)
end
if ARGV[2] and tonumber(ARGV[2]) == call('LLEN', SIGNATURE_ENDS) then
  call('RPUSH', SIGNATURE_ENDS, call('APPEND', SIGNATURES, ARGV[3]))
  call('HDEL', WORK_LEASES, 'index_texts')
  index_texts()
elseif is_indexed() then
  call('HDEL', WORK_LEASES, 'index_texts')
else
  return call('LLEN', SIGNATURE_ENDS)
end
