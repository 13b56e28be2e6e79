#!lua
-- Hands out the next part of a job, or one whose worker has gone silent. A job's progress is
-- {next, claims: {start: [end, deadline]}}. ARGV: key, epoch id, job, total, part size, lease in milliseconds.
if call('HGET', ARGV[1], 'id') ~= ARGV[2] then return false end
local progress = cjson.decode(call('HGET', ARGV[1], ARGV[3]) or '{"next":0,"claims":{}}')
local start, stop
for from, claim in pairs(progress.claims) do
  if claim[2] < NOW then start, stop = tonumber(from), claim[1] end
end
if not start then
  if progress.next >= tonumber(ARGV[4]) then return false end
  start, stop = progress.next, math.min(progress.next + ARGV[5], tonumber(ARGV[4]))
  progress.next = stop
end
progress.claims[tostring(start)] = { stop, NOW + ARGV[6] }
call('HSET', ARGV[1], ARGV[3], cjson.encode(progress))
return { start, stop }
