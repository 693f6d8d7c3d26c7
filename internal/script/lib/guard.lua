-- A script that fails keeps the writes that it had made. Every script runs inside guarded, so that it tidies up
-- and asks for a repair itself: its caller may never hear of the failure, or may find Redis full.
local failure_steps = {}

-- Has a function called if the script fails from here on.
local function on_failure(step)
  failure_steps[#failure_steps + 1] = step
end

-- It runs at the place of the error, which one from a command does not name.
local function as_error_reply(failure)
  if type(failure) ~= 'table' then
    return { err = 'ERR ' .. tostring(failure) .. ' (in a script)' }
  end
  local _, place = pcall(error, '', 4) -- above pcall, this function and the command
  return { err = failure.err .. ' (in a script, at ' .. string.gsub(place, ': $', '') .. ')' }
end

local function guarded(script)
  local succeeded, result = xpcall(script, as_error_reply)
  if not succeeded then
    for _, step in ipairs(failure_steps) do
      pcall(step)
    end
    redis.pcall('HSET', KEYS[1] .. 'meta', 'repair', 1)
  end
  return result
end
