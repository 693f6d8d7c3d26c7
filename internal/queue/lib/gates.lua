--use versions messages tenants erase_marks
-- A gate is one key of a concurrency limit ('limit\t...') or of a rate limit ('rate\t...').
-- Invariant: a gate with both room and waiters is in gates:due.

local function open_at(gate, time)
  if call('ZADD', base .. 'gates:due', 'LT', 'CH', int(time), gate) == 1 then
    signal(go.SignalDue)
  end
end

-- A line names each job's lane too, so that a slot can be passed on without reading the job.
local function as_waiter(job)
  return job.id .. '\t' .. ready_lane(job)
end

-- A slot that several tenants want must not lie idle while its job waits behind its own tenant's backlog.
local function is_shared(gate)
  return call('HEXISTS', clock_key(gate), 'shared') == 1
end

local looked_at = {}
local function note_if_shared(waiter)
  local asked = waiter.gate .. '\n' .. (tenant_of(waiter) or '')
  if looked_at[asked] or not (tenant_of(waiter) or is_fair(waiter.q)) or is_shared(waiter.gate) then
    return
  end
  looked_at[asked] = true
  for _, holder in ipairs(load_jobs(call('SRANDMEMBER', key_of('holders:', waiter.gate), 20))) do
    if tenant_of(holder) ~= tenant_of(waiter) then
      call('HSET', clock_key(waiter.gate), 'shared', 1)
      if holder.slot and not (holder.s or holder.front or is_running(holder.id)) and not unblocked[ready_lane(holder)] then
        holder.hadTurn = true
        move(holder, go.Ready, place_of(holder))
      end
    end
  end
end

local function wait_at(job, gate, state)
  if state == go.Blocked then
    note_if_shared(job)
  end
  local score = place_of(job, gate)
  call('ZADD', key_of('waiters:', gate), score, as_waiter(job))
  call('ZADD', base .. 'gates', '0', gate)
  move(job, state, score)
end

-- Returns the waiter at a place in line. It drops the entries that a damaged record has left behind.
local function waiter_at(gate, place)
  while true do
    local entry = call('ZRANGE', key_of('waiters:', gate), place, place)[1]
    local job = entry and load_job(string.match(entry, '^[^\t]+'))
    if not entry or job and not job.ended and as_waiter(job) == entry then
      return job
    end
    call('ZREM', key_of('waiters:', gate), entry)
  end
end

local function has_room(job)
  local limit = rules_of(job).limit
  return not limit
    or call('SCARD', key_of('holders:', job.gate)) < limit and call('EXISTS', key_of('waiters:', job.gate)) == 0
end

local function take_slot(job)
  call('SADD', key_of('holders:', job.gate), job.id)
  call('ZADD', base .. 'gates', '0', job.gate)
  job.slot = true
end

-- A job that gets a slot joins the back of its queue, so that a long line cannot hold up other keys.
local function unblock(id, queue, lane, score)
  local job = loaded[id] or is_fair(queue) and load_job(id)
  if job and not job.ended then
    job.slot, job.ready, job.hadTurn = true, now(), not job.front and is_fair(queue) and is_shared(job.gate) or nil
    return move(job, go.Ready, place_of(job))
  end
  append(unblocked, lane, int(score - score % go.RankBand + now()), id)
end

local function close_gate(gate)
  forget_turns(gate)
  call('ZREM', base .. 'gates', gate)
end

-- Returns a lane's queue and kind. Matching them for each job would cost as much as a command.
local split_lanes = {}
local function queue_and_kind(lane)
  split_lanes[lane] = split_lanes[lane] or { string.match(lane, '^([^\t]+)\t([^\t]+)') }
  return split_lanes[lane][1], split_lanes[lane][2]
end

local openings = go.Slice
local function open_limit(gate, holders)
  local waiters = key_of('waiters:', gate)
  local held = call('SCARD', holders)
  repeat
    local first = call('ZPOPMIN', waiters)
    if not first[1] then
      return held == 0 and close_gate(gate)
    end
    local cut = string.find(first[1], '\t', 1, true)
    local id, lane = string.sub(first[1], 1, cut - 1), string.sub(first[1], cut + 1)
    local queue, kind = queue_and_kind(lane)
    local limit = (published_rules(kind) or rules_of(load_job(id) or { k = kind })).limit or math.huge
    if held >= limit or openings == 0 then
      call('ZADD', waiters, first[2], first[1])
      return held < limit and open_at(gate, now())
    end
    openings = openings - 1
    local job = not is_served(kind) and load_job(id)
    if job and job.s == go.Blocked and goes_without_slot(job) then
      move(job, go.Ready, place_of(job))
    else
      held = held + 1
      unblock(id, queue, lane, tonumber(first[2]))
      call('SADD', holders, id)
    end
  until held >= limit
end

local function leave_slot(gate, id)
  local holders = key_of('holders:', gate)
  call('SREM', holders, id)
  open_limit(gate, holders)
end

local function release_slot(job)
  if job.slot then
    job.slot = nil
    leave_slot(job.gate, job.id)
  end
end

-- Returns how many more jobs may start now, and when one more may after those.
local function allowance(gate, rules)
  local room, oldest, since = rules.rate, now(), '(' .. int(now() - rules.per)
  for _, key in ipairs({ key_of('starts:', gate), nameless_starts(gate) }) do
    local first = call('ZRANGEBYSCORE', key, since, '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2]
    if first then
      room, oldest = room - call('ZCOUNT', key, since, '+inf'), math.min(oldest, tonumber(first))
    end
  end
  return room, oldest + rules.per
end

local function spends_rate(job)
  return job.rate and not job.displaced and rules_of(job).rate
end

-- Only a claim spends the allowance, so a backlog of ready jobs cannot start as a burst.
local function pass_rate(job, claim)
  if not spends_rate(job) then
    return true
  end
  local rules = rules_of(job)
  local room, later = allowance(job.rate, rules)
  if room <= 0 then
    wait_at(job, job.rate, go.Throttled)
    open_at(job.rate, later)
    return false
  end
  local key = key_of('starts:', job.rate)
  call('ZADD', key, int(now()), claim .. job.id)
  local lapsed = call('ZCOUNT', key, '-inf', int(now() - rules.per))
  if lapsed > 0 then
    call('ZREMRANGEBYRANK', key, 0, math.min(lapsed, go.Slice) - 1)
  end
  expire(key, rules.per)
  return true
end

local function open_rate(gate)
  local job, room, later = waiter_at(gate, '0'), math.huge, nil
  if job and rules_of(job).rate then
    room, later = allowance(gate, rules_of(job))
  end
  while job do
    if room <= 0 or openings == 0 then
      return open_at(gate, room <= 0 and later or now())
    end
    openings, room = openings - 1, room - 1
    call('ZREM', key_of('waiters:', gate), as_waiter(job))
    job.hadTurn = is_fair(job.q) and true or nil
    move(job, go.Ready, place_of(job))
    job = waiter_at(gate, '0')
  end
  close_gate(gate)
end

local function open_gate(gate)
  if string.sub(gate, 1, #go.RateGate) == go.RateGate then
    return open_rate(gate)
  end
  return open_limit(gate, key_of('holders:', gate))
end

local function leave_gate(job)
  local gate = job.s == go.Blocked and job.gate or job.s == go.Throttled and job.rate
  if gate then
    call('ZREM', key_of('waiters:', gate), as_waiter(job))
    open_gate(gate)
  end
end
