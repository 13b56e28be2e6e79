#!lua
-- Leases the next part of a job, or one whose lease has ended, and queues a task for the part after it. A job's
-- progress is {next, claims: {start: [end]}}. ARGV: key, epoch id, job, total, part size, token, that task's name or ''.
-- include: tasks
if call('HGET', ARGV[1], 'id') ~= ARGV[2] then return false end
local function part(start) return table.concat({ 'part', ARGV[2], ARGV[3], start }, ':') end
local progress, total = cjson.decode(call('HGET', ARGV[1], ARGV[3]) or '{"next":0,"claims":{}}'), tonumber(ARGV[4])
local start, stop
for from, claim in pairs(progress.claims) do
  if not is_leased(part(from)) then start, stop = tonumber(from), claim[1] end
end
if not start then
  if progress.next >= total then return false end
  start, stop = progress.next, math.min(progress.next + ARGV[5], total)
  progress.next, progress.claims[tostring(start)] = stop, { stop }
  call('HSET', ARGV[1], ARGV[3], cjson.encode(progress))
end
grant_lease(part(start), ARGV[6])
if progress.next < total and ARGV[7] ~= '' then send_task(ARGV[7], BULK_QUEUE) end
return { part(start), start, stop }
