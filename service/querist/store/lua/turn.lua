#!lua
-- Takes the turn to work on a session's Label Studio link. ARGV: token, milliseconds, 1 if only when it is due.
local DUE = LINKED
if not field('version') then return { 'gone' } end
if ARGV[3] == '1' then
  if (tonumber(call('ZSCORE', DUE, ID)) or math.huge) > NOW then return { 'busy' } end
  if resting('label-studio') then
    call('ZADD', DUE, call('HGET', TROUBLE, 'label-studio:rest'), ID)
    return { 'busy' }
  end
end
if not call('SET', LABEL_STUDIO_TURN, ARGV[1], 'NX', 'PX', ARGV[2]) then return { 'busy' } end
call('ZADD', DUE, 'XX', NOW + 1, ID) -- a hint from here on makes that 0, and so asks for another turn
return { 'ok', NOW }
