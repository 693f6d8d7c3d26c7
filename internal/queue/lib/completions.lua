-- A job that completes and is not kept leaves its ID in the newest of a few sets, so that it can be told
-- from one that never was. The sweep opens new sets, and drops old ones whole.
local COMPLETIONS, COMPLETION_AGE = base .. 'completions', 10 * 60 * 1000

local function open_completions()
  local key = COMPLETIONS .. ':' .. int(now())
  call('ZADD', COMPLETIONS, int(now()), key)
  return key
end

local function note_completions(ids)
  if #ids > 0 then
    variadic('SADD', call('ZRANGE', COMPLETIONS, '-1', '-1')[1] or open_completions(), ids)
  end
end

-- Returns the set that has the ID, if one does.
local function find_completion(id)
  for _, key in ipairs(call('ZREVRANGE', COMPLETIONS, '0', '-1')) do
    if call('SISMEMBER', key, id) == 1 then
      return key
    end
  end
end
