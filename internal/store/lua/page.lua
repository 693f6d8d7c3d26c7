-- Reads the next members of sorted sets, with their scores. After the direction and the count come, for
-- each set, its key and the score and member to read on from (no member for the start).
local backwards, count = ARGV[2] == '1', tonumber(ARGV[3])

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
for i = 4, #ARGV, 3 do
  local key, from = ARGV[i], 0
  if ARGV[i + 2] ~= '' then
    from = rank_at(key, ARGV[i + 1], ARGV[i + 2])
    from = backwards and call('ZCARD', key) - from or from
  end
  pages[#pages + 1] = call(backwards and 'ZREVRANGE' or 'ZRANGE', key, from, from + count - 1, 'WITHSCORES')
end
return pages
