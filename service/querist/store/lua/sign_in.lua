#!lua
-- Trades an invitation for an API key, and returns its permissions. ARGV: the invitation's id, the key's id, the time,
-- and optionally an annotator. An invitation for anyone else stays unused, and the reply is 0.
local stored = call('GET', SIGN_IN .. ARGV[1])
if not stored then return false end
local permissions = cjson.decode(stored)
if ARGV[4] and permissions.annotator ~= ARGV[4] then return 0 end
call('DEL', SIGN_IN .. ARGV[1])
if type(permissions.sessions) == 'table' and #permissions.sessions == 0 then return false end -- it reaches nothing
permissions.from_link, permissions.created = true, ARGV[3]
stored = cjson.encode(permissions)
call('HSET', API_KEYS, ARGV[2], stored)
return stored
