-- A selection is a hash in each partition that has some of its jobs: their slices, the plan that lists
-- the slices, and the outcome so far. The latest large ones that nobody has confirmed are in a list.
local selection, unconfirmed = base .. 'selection:' .. ARGV[2], base .. 'selections'

local function keep_for_a_while(key)
  expire(key, 15 * 60 * 1000)
end
