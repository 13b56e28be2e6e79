#!lua flags=no-writes
-- Lists the open invitations: each one's id, permissions, and expiry in seconds since 1970.
-- include: access
local found = {}
for i, key in ipairs(invitation_keys()) do
  found[i] = { string.sub(key, #SIGN_IN + 1), call('GET', key), call('EXPIRETIME', key) }
end
return found
