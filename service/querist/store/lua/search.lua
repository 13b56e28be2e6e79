#!lua flags=no-writes
-- The slices of some signature blocks that a search needs. ARGV: first block, blocks, bytes of a slice, hashes...
local first, size, slices = tonumber(ARGV[1]), tonumber(ARGV[3]), {}
if call('EXISTS', SIGNATURES) == 0 then return '' end
local start = first > 0 and tonumber(call('LINDEX', SIGNATURE_ENDS, first - 1)) or 0
for _, stop in ipairs(call('LRANGE', SIGNATURE_ENDS, first, first + ARGV[2] - 1)) do
  for i = 4, #ARGV do
    local from = start + ARGV[i] % ((stop - start) / size) * size
    slices[#slices + 1] = call('GETRANGE', SIGNATURES, from, from + size - 1)
  end
  start = tonumber(stop)
end
return table.concat(slices)
