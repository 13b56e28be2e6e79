-- Every script begins with this file, and gets the other libraries that its `include` line names. P is the session's
-- prefix, and each key of layout.py is a constant in capitals. A script checks everything before its first write,
-- since Redis does not roll back.
local ID = string.match(P, '{(.*)}')
local call = redis.call
local clock = call('TIME')
local NOW = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function field(name) return call('HGET', SESSION, name) end
local function counter(name) return tonumber(field(name)) or 0 end

local function announce() call('PUBLISH', CHANGES, ID) end
