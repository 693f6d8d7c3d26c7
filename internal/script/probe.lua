-- Replies with what keeps Baton's scripts from running here. It writes nothing.
local undeclared = redis.pcall('EXISTS', base .. 'jobs')
local stand_ins = { key = base .. 'meta', channel = base .. 'signals' }

local function may_run(command)
  local words = {}
  for word in string.gmatch(command, '%S+') do
    words[#words + 1] = stand_ins[word] or word
  end
  local known, allowed = pcall(redis.acl_check_cmd, unpack(words))
  return known and allowed
end

local denied = {}
for _, need in ipairs(redis.acl_check_cmd and req.needs or {}) do
  for _, command in ipairs(need.commands) do
    if not may_run(command) then
      denied[#denied + 1] = need.rule
      break
    end
  end
end
return reply{ undeclared = type(undeclared) == 'table' and undeclared.err or '', denied = denied }
