-- Reads the next members of sorted sets, with their scores.
local backwards = req.backwards

-- Counts the members below a position, and the one at it unless reading backwards. A bulk enqueue gives
-- many jobs one score, and the member itself may be gone, hence the search.
local function rank_at(key, score, member)
  local low = call('ZCOUNT', key, '-inf', '(' .. score)
  local high = low + call('ZCOUNT', key, score, score)
  while low < high do
    local middle = math.floor((low + high) / 2)
    local found = call('ZRANGE', key, middle, middle)[1]
    if found < member or found == member and not backwards then
      low = middle + 1
    else
      high = middle
    end
  end
  return low
end

local pages = {}
for i, set in ipairs(req.sets) do
  local from = 0
  if set.member ~= '' then
    from = rank_at(set.key, set.score, set.member)
    from = backwards and call('ZCARD', set.key) - from or from
  end
  pages[i] = call(backwards and 'ZREVRANGE' or 'ZRANGE', set.key, from, from + req.count - 1, 'WITHSCORES')
end
return reply{ pages = pages }
