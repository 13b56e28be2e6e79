-- Saved versions. MODELS holds each one's record, and a list of its own holds its bytes.
local function model_key(version) return MODEL_PARTS .. ':' .. version end

-- The keys that hold the versions of the session with this prefix, under this session's names.
local function model_keys(prefix)
  local keys = { MODELS }
  for _, version in ipairs(call('HKEYS', prefix .. string.sub(MODELS, #P + 1))) do
    table.insert(keys, model_key(version))
  end
  return keys
end
