-- Replies with what keeps Baton's scripts from running here. It writes nothing.
local undeclared = redis.pcall('EXISTS', base .. 'jobs')
local denied = {}
for _, need in ipairs(redis.acl_check_cmd and req.needs or {}) do
  local known, allowed = pcall(redis.acl_check_cmd, unpack(need.command))
  if not (known and allowed) then
    denied[#denied + 1] = need.rule
  end
end
return reply{ undeclared = type(undeclared) == 'table' and undeclared.err or '', denied = denied }
