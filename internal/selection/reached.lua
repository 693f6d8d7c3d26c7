--use records
-- Replies with the children that their parents' cascades reach.
local function lists(parent, list, child)
  return call('HEXISTS', progress_key(parent, list), child) == 1
end

local reached = {}
for _, child in ipairs(req.children) do
  local parent = load_job(child.parent)
  if parent and (lists(parent, 'children', child.id) or lists(parent, 'dead-children', child.id)) then
    reached[#reached + 1] = child.id
  end
end
return reply{ ids = reached }
