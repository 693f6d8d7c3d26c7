--use names
-- Fair order. A line is a queue, or the waiters at a gate. In a queue that tenants use, a job's score is its
-- tenant's next turn in the line rather than its arrival, so claims and gates go on taking the lowest score.
-- Jobs with no tenant take turns there as one tenant.
local FAIR = base .. 'fair'

local function turns_key(line)
  return base .. 'turns:' .. line
end

-- A hash of the turn last claimed at each priority, which claims.lua writes, and of each tenant's gaps.
local function clock_key(line)
  return base .. 'clock:' .. line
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
    local claimed, head = tonumber(call('HGET', clock_key(queue), first)), first_turn_in(base .. 'index:' .. index, priority)
    reached[asked] = math.min(claimed or tonumber(first), head or math.huge)
  end
  return reached[asked]
end

-- Returns the turn that a gate has reached. With nobody waiting, all start level again.
local function gate_reached(gate, priority)
  local head, first, last = first_turn_in(base .. 'waiters:' .. gate, priority), turn_range(priority)
  if not head then
    call('ZREMRANGEBYSCORE', turns_key(gate), first, last)
  end
  return head or tonumber(first)
end

-- A line outlives its jobs, so it knows a tenant by a digest.
local function turn_taker(tenant, priority)
  return priority .. ' ' .. redis.sha1hex(tenant or '')
end

-- Gives a tenant its next turns in a line that has reached a score. Returns the score before the first of them,
-- the distance between them, and the last score that there is.
local function take_turns(line, since, tenant, priority, weight, count)
  local taker, step, _, last = turn_taker(tenant, priority), go.TurnLength / weight, turn_range(priority)
  local from = math.max(tonumber(call('ZSCORE', turns_key(line), taker)) or since, since)
  call('ZADD', turns_key(line), string.format('%.3f', from + count * step), taker)
  return from, step, tonumber(last)
end

local function forget_turns(line)
  call('UNLINK', turns_key(line), clock_key(line))
end

-- Forgets the turns that have passed, and a queue that tenants have left. Returns whether more is left.
local function forget_passed_turns()
  local IDLE, more = 3600 * 1000, false
  local queues = call('ZRANDMEMBER', FAIR, 10, 'WITHSCORES')
  for i = 1, #queues, 2 do
    local queue, head = queues[i], call('ZRANGE', ready_heads(queues[i]), 0, 0, 'WITHSCORES')[2]
    local passed = head and call('ZCOUNT', turns_key(queue), '-inf', '(' .. head) or 0
    if passed > 0 then
      call('ZREMRANGEBYRANK', turns_key(queue), 0, math.min(passed, go.Slice) - 1)
      more = more or passed > go.Slice
    end
    if not head or call('HEXISTS', clock_key(queue), 'spent') == 1 then -- after two billion turns without ever being empty
      forget_turns(queue)
    end
    if not head and now() - queues[i + 1] >= IDLE then
      call('ZREM', FAIR, queue)
    end
  end
  return more
end
