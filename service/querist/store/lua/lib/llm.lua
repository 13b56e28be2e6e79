-- What the scripts share about a session's language model.
local function paused_until(endpoint) return tonumber(call('HGET', ENDPOINT_PAUSES, endpoint)) or 0 end
local function llm_planned() return call('HGET', LLM_PLAN, 'version') == field('version') end

-- Whether the endpoint has given answers that the label log has yet to get.
local function has_unlogged(endpoint)
  return call('ZLEXCOUNT', LLM_ANSWERS, '[' .. endpoint .. ':', '(' .. endpoint .. ';') > 0
end

local function llm_status()
  local endpoint = field('llm') or ''
  if endpoint == '' then return false end
  return {
    call('HGETALL', LLM),
    call('HGET', ENDPOINTS, endpoint),
    math.max(0, paused_until(endpoint) - NOW),
    llm_planned() and not has_unlogged(endpoint) and 1 or 0,
    unpack(call('HMGET', LLM_PLAN, 'cause', 'message', 'fault')),
  }
end
