--use names
-- Fair order. A line is a queue, or the waiters at a gate. In a queue that tenants use, a job's score is its
-- tenant's next turn in the line rather than its arrival, so claims and gates go on taking the lowest score.
-- Jobs with no tenant take turns there as one tenant.
local FAIR = base .. 'fair'

-- A sorted set of each tenant's last turn, in each lane of a queue or at a gate.
local function turns_key(line)
  return key_of('turns:', line)
end

-- A hash of the turn last claimed at each priority, which claims.lua writes, and of each tenant's gaps.
local function clock_key(line)
  return key_of('clock:', line)
end

-- A hash of each tenant's first ready job, as far as known. It shows workers those that are far from the front.
local function firsts_key(queue)
  return key_of('firsts:', queue)
end

local fair = {} -- by queue: true once this script has renewed it, else its score or false
local function is_fair(queue)
  if fair[queue] == nil then
    fair[queue] = call('ZSCORE', FAIR, queue)
  end
  return fair[queue]
end

local function make_fair(queue)
  if fair[queue] ~= true then
    fair[queue] = true
    call('ZADD', FAIR, int(now()), queue)
  end
end

-- The first and last scores that are turns at a priority. They come after every arrival.
local function turn_range(priority)
  return rank(priority, go.FirstTurn), rank(priority, go.RankBand - 1)
end

local function first_turn_in(key, priority)
  local first, last = turn_range(priority)
  return tonumber(call('ZRANGEBYSCORE', key, first, last, 'WITHSCORES', 'LIMIT', 0, 1)[2])
end

-- Returns the turn that a queue has reached: that of its last claim, unless the job's own lane lags behind.
-- The heads of other lanes would not do, since one that no worker serves never moves.
local reached = {}
local function queue_reached(queue, index, priority)
  local asked = index .. '\t' .. priority
  if not reached[asked] then
    local first = turn_range(priority)
    local claimed, head = tonumber(call('HGET', clock_key(queue), first)), first_turn_in(key_of('index:', index), priority)
    reached[asked] = math.min(claimed or tonumber(first), head or math.huge)
  end
  return reached[asked]
end

-- Returns the turn that a gate has reached. With nobody waiting, all start level again.
local function gate_reached(gate, priority)
  local head, first, last = first_turn_in(key_of('waiters:', gate), priority), turn_range(priority)
  if not head then
    call('ZREMRANGEBYSCORE', turns_key(gate), first, last)
  end
  return head or tonumber(first)
end

-- A line outlives its jobs, so it knows a tenant by a digest.
local function turn_taker(tenant, priority)
  return priority .. ' ' .. redis.sha1hex(tenant or '')
end

-- Returns the lanes at the front of a line, each with its first score. A job's own is among them, and any turn in
-- it counts. A gate has one lane, with no name.
local lanes_by_line = {}
local function lanes_of(line, index)
  local lanes = lanes_by_line[line]
  if not lanes then
    lanes = { by_index = {} }
    local heads = index == '' and {} or call('ZRANGE', ready_heads(line), 0, 31, 'WITHSCORES')
    for i = 1, #heads, 2 do
      lanes[#lanes + 1] = { index = heads[i], head = tonumber(heads[i + 1]) }
      lanes.by_index[heads[i]] = lanes[#lanes]
    end
    lanes_by_line[line] = lanes
  end
  if not lanes.by_index[index] then
    lanes[#lanes + 1] = { index = index }
    lanes.by_index[index] = lanes[#lanes]
  end
  lanes.by_index[index].head = -math.huge
  return lanes
end

local function takers_in(lanes, taker)
  local names = {}
  for i, lane in ipairs(lanes) do
    names[i] = taker .. lane.index
  end
  return names
end

-- Gives a taker its next turns, after any that it still waits for. One that has passed does not count, since other
-- workers may serve its lane faster. Returns the score before the first.
local function take_turns(line, index, taker, since, length)
  local lanes, from = lanes_of(line, index), since
  for i, turn in ipairs(call('ZMSCORE', turns_key(line), unpack(takers_in(lanes, taker)))) do
    if turn and tonumber(turn) >= lanes[i].head then
      from = math.max(from, tonumber(turn))
    end
  end
  call('ZADD', turns_key(line), string.format('%.3f', from + length), taker .. index)
  return from
end

local function forget_turns(line)
  call('UNLINK', turns_key(line), clock_key(line), firsts_key(line))
end
