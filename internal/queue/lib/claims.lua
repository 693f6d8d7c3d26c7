-- A lane is the ready index of one kind in one queue. A claim merges lanes by score.

local function lists(names, name)
  return string.find(names, '\t' .. name .. '\t', 1, true)
end

-- Returns the queue's best lanes among those that the worker can run, best first.
local function open_lanes(queue, want, worker)
  local lanes, page = {}, math.max(want, 16)
  local from = 0
  repeat
    local heads = call('ZRANGE', ready_heads(queue), int(from), int(from + page - 1), 'WITHSCORES')
    for i = 1, #heads, 2 do
      local kind, suspect = string.match(heads[i], '^([^\t]+)(.*)$', #go.Ready + #queue + 3)
      if lists(worker.kinds, kind) and (suspect == '' or worker.takes_suspect) then
        lanes[#lanes + 1] = {
          index = heads[i], key = key_of('index:', heads[i]), first = heads[i + 1], head = tonumber(heads[i + 1]),
          taken = 0, read = {}, suspect = suspect ~= '', rated = lists(worker.rated, kind),
        }
      end
    end
    from = from + page
  until #lanes >= want or #heads < 2 * page
  if #lanes > 0 and call('SISMEMBER', base .. 'queues:paused', queue) == 1 then
    return {}
  end
  return lanes
end

-- Takes a lane's first job. It reads ahead, more each time, and always knows the next score.
local function pop(lane, share)
  local at = 2 * lane.taken + 1
  if not lane.read[at + 2] and not lane.ended then
    local from = #lane.read / 2
    local count = math.max(share, from) + 1
    local more = call('ZRANGE', lane.key, int(from), int(from + count - 1), 'WITHSCORES')
    for i = 1, #more do
      lane.read[2 * from + i] = more[i]
    end
    lane.ended = #more < 2 * count
  end
  lane.taken, lane.head = lane.taken + 1, tonumber(lane.read[at + 3])
  return lane.read[at]
end

local function reinsert(lanes, lane)
  local low, high = 1, #lanes + 1
  while low < high do
    local middle = math.floor((low + high) / 2)
    if lanes[middle].head < lane.head then
      low = middle + 1
    else
      high = middle
    end
  end
  table.insert(lanes, low, lane)
end

-- Returns up to want IDs in order, and the lanes that they came from.
local function merge(lanes, want, worker)
  if #lanes == 1 and not lanes[1].suspect then -- the usual case needs no scores
    local ids = call('ZRANGE', lanes[1].key, '0', int(want - 1))
    lanes[1].taken = #ids
    return ids, lanes
  end
  local ids, used, share = {}, {}, math.ceil(want / math.max(#lanes, 1))
  while #ids < want and #lanes > 0 do
    local lane = table.remove(lanes, 1)
    if not lane.suspect or worker.takes_suspect then
      if lane.taken == 0 then
        used[#used + 1] = lane
      end
      repeat
        ids[#ids + 1] = pop(lane, share)
      until lane.suspect or #ids == want or not lane.head or lanes[1] and lane.head > lanes[1].head
      if lane.suspect then
        worker.takes_suspect = false
      elseif lane.head then
        reinsert(lanes, lane)
      end
    end
  end
  return ids, used
end

-- Returns up to want of a queue's jobs, and whether it may have more.
local function claim_from(queue, want, worker)
  local ids, used = merge(open_lanes(queue, want, worker), want, worker)
  local rated, heads = false, {}
  for _, lane in ipairs(used) do
    if lane.first % go.RankBand >= go.FirstTurn then -- see turns.lua
      local turn = call('ZRANGE', lane.key, int(lane.taken - 1), int(lane.taken - 1), 'WITHSCORES')[2] or lane.first
      local offset = turn % go.RankBand
      call('HSET', key_of('clock:', queue), offset == go.RankBand - 1 and 'spent' or int(turn - offset + go.FirstTurn), turn)
    end
    call('ZREMRANGEBYRANK', lane.key, '0', int(lane.taken - 1))
    local head = lane.read[2 * lane.taken + 2]
      or #ids == want and not lane.ended and call('ZRANGE', lane.key, '0', '0', 'WITHSCORES')[2]
    if head then
      heads[#heads + 1], heads[#heads + 2] = head, lane.index
    else
      call('ZREM', ready_heads(queue), lane.index)
    end
    rated = rated or lane.rated
  end
  variadic('ZADD', ready_heads(queue), heads)
  return rated and need_rich().within_rates(ids, worker.claim) or ids, #ids == want
end

-- Reports whether a plan's queues are free of tenants, and of the prompt kinds. Claims ahead of the worker's slots
-- would overtake those, or count as their starts. Their jobs must also be equally urgent, or one that is handed back
-- could find every slot taken by those behind it.
local function all_may_wait(ahead, worker)
  local watcher, seen, band = { kinds = ahead.prompt, rated = '', takes_suspect = true }, {}, nil
  for queue in string.gmatch(ahead.plan, '%d+ ([^\n]+)') do
    if not seen[queue] then
      seen[queue] = true
      if call('ZSCORE', base .. 'fair', queue) or ahead.prompt ~= '\t' and open_lanes(queue, 1, watcher)[1] then
        return false
      end
      local lanes = open_lanes(queue, go.Slice, worker)
      if lanes[1] and band and ahead.strict then
        return false
      end
      band = lanes[1] and math.floor(lanes[1].head / go.RankBand) or band
      for _, lane in ipairs(lanes) do
        local last = call('ZRANGE', lane.key, '-1', '-1', 'WITHSCORES')[2] or lane.head
        if math.floor(last / go.RankBand) ~= band then
          return false
        end
      end
    end
  end
  return true
end

-- The plan has a line 'quota queue' for each turn, and a queue may have two turns.
local function claim_jobs(plan, want, worker)
  local claimed, dry, more = {}, {}, false
  for quota, queue in string.gmatch(plan, '(%d+) ([^\n]+)') do
    quota = math.min(tonumber(quota), want - #claimed)
    if quota > 0 and not dry[queue] then
      local ids, has_more = claim_from(queue, quota, worker)
      dry[queue] = not has_more
      if #claimed == 0 then
        claimed = ids
      else
        for i = 1, #ids do
          claimed[#claimed + 1] = ids[i]
        end
      end
    end
  end
  for _, is_dry in pairs(dry) do
    more = more or not is_dry
  end
  return claimed, more
end
