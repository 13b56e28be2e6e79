-- The Redis keys of the open invitations.
local function invitation_keys()
  local found, seen, cursor = {}, {}, '0'
  repeat
    local page = call('SCAN', cursor, 'MATCH', SIGN_IN .. '*', 'COUNT', 1000)
    cursor = page[1]
    for _, key in ipairs(page[2]) do
      if not seen[key] then seen[key], found[#found + 1] = true, key end
    end
  until cursor == '0'
  return found
end

-- Whose a key is, as the page lists it: its annotator's, or else it goes by its own name, or else by its role.
local function holder(permissions)
  return permissions.annotator ~= cjson.null and permissions.annotator
    or permissions.name ~= '' and permissions.name
    or permissions.role
end

-- Stored permissions without this session: JSON, '' if they reach no other, or nil if they stay as they are.
local function without_session(stored, annotator)
  local permissions = cjson.decode(stored)
  if annotator and holder(permissions) ~= annotator then return nil end
  if type(permissions.sessions) == 'table' then
    local others = {}
    for _, id in ipairs(permissions.sessions) do
      if id ~= ID then others[#others + 1] = id end
    end
    if #others == #permissions.sessions then return nil end
    if #others == 0 then return '' end
    permissions.sessions = others
  elseif annotator then
    permissions.excluded = permissions.excluded or {}
    for _, id in ipairs(permissions.excluded) do
      if id == ID then return nil end
    end
    table.insert(permissions.excluded, ID)
  else
    return nil
  end
  return cjson.encode(permissions)
end

-- Takes this session off one holder's API keys and invitations; with no holder, off all that name it,
-- so that they do not reach a later session of this id. Returns how many of each it changed.
local function end_access(annotator)
  local keys, invitations, stored = 0, 0, call('HGETALL', API_KEYS)
  for i = 1, #stored, 2 do
    local left = without_session(stored[i + 1], annotator)
    if left == '' then call('HDEL', API_KEYS, stored[i]) elseif left then call('HSET', API_KEYS, stored[i], left) end
    if left then keys = keys + 1 end
  end
  for _, key in ipairs(invitation_keys()) do
    local left = without_session(call('GET', key), annotator)
    if left == '' then call('DEL', key) elseif left then call('SET', key, left, 'KEEPTTL') end
    if left then invitations = invitations + 1 end
  end
  return { keys, invitations }
end
