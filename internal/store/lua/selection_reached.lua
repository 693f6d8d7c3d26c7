--use records
-- Replies, for each pair of a parent and its child, whether the parent's cascades reach the child.
local function lists(parent, list, child)
  return call('HEXISTS', progress_key(parent, list), child) == 1
end

local reached = {}
for i = 2, #ARGV, 2 do
  local parent, child = load_job(ARGV[i]), ARGV[i + 1]
  reached[#reached + 1] = parent and (lists(parent, 'children', child) or lists(parent, 'dead-children', child)) and 1 or 0
end
return reached
