#!lua flags=allow-oom
-- Ends an annotator's leases. ARGV: annotator, then the most to end, or 0 and the rows to end them on.
-- include: pool
local rows, released = ARGV[2] == '0' and { unpack(ARGV, 3) } or held_by(ARGV[1], ARGV[2]), 0
for _, row in ipairs(rows) do
  if holds(ARGV[1], row) then
    end_lease(row)
    released = released + 1
  end
end
if released > 0 then announce() end
return { 'ok', released }
