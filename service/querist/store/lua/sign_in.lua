#!lua
-- Trades an invitation for an API key, and returns its permissions. ARGV: the invitation's id, the key's, the time.
local stored = call('GETDEL', SIGN_IN .. ARGV[1])
if not stored then return false end
local permissions = cjson.decode(stored)
if type(permissions.sessions) == 'table' and #permissions.sessions == 0 then return false end -- it reaches nothing
permissions.from_link, permissions.created = true, ARGV[3]
stored = cjson.encode(permissions)
call('HSET', API_KEYS, ARGV[2], stored)
return stored
