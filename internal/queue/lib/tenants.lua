--use turns
-- A job's tenant, and its place in a line. Changes that reach all of a tenant's jobs are walks: see walks.lua.
local PAUSED_TENANTS, WALKS = base .. 'tenants:paused', base .. 'walks'

-- Scripts know a tenant by its tag.
local function tenant_of(job)
  local tag = job.tags and job.tags[1]
  return tag and string.sub(tag, 1, #go.TenantMark) == go.TenantMark and tag or nil
end

local exists = {}
local function is_in_use(key)
  exists[key] = exists[key] or call('EXISTS', key)
  return exists[key] == 1
end

local function is_tenant_paused(job)
  local tenant = tenant_of(job)
  return tenant and is_in_use(PAUSED_TENANTS) and call('SISMEMBER', PAUSED_TENANTS, tenant) == 1
end

-- Returns the line in which a job that is not running waits, if it does.
local function line_of_waiter(job)
  return not job.s and job.q or job.s == go.Blocked and job.gate or job.s == go.Throttled and job.rate or nil
end

-- A walk that closes gaps names a line and a priority.
local function walk_name(tenant, line, priority)
  return tenant .. '\n' .. (line and priority .. ' ' .. line or '')
end

local function start_walk(name)
  call('HSET', WALKS, name, '0')
  exists[WALKS], left_follow_ups = 1, true
end

local walked_to -- the job that a walk is at

-- Reports whether a walk has yet to reach the job, and so must first bring its tenant's earlier ones.
local function awaits_walk(job, line)
  local tenant = job ~= walked_to and tenant_of(job)
  local cursor = tenant and is_in_use(WALKS) and call('HGET', WALKS, walk_name(tenant, line, job.p or 0))
  return cursor and job.id > cursor
end

local function turn_length(job)
  return go.TurnLength / (job.weight or 1)
end

-- A job that has had a turn does not wait behind its tenant's backlog. Many such still take turns with other tenants.
local function take_early_turn(job, taker, since)
  local index, length = ready_index(job), turn_length(job)
  local turn = take_turns(job.q, index, 'early ' .. taker, since - length, length) + length
  call('ZADD', turns_key(job.q), 'GT', int(turn), taker .. index)
  return turn
end

-- Returns a job's score among the ready or, given a gate, among its waiters.
local function place_of(job, gate)
  local tenant, priority = tenant_of(job), job.p or 0
  if tenant then
    make_fair(job.q)
  end
  if job.front and (gate or not job.hadTurn) or not is_fair(job.q) or gate and gate == job.gate and rules_of(job).strict then
    return rank(priority, job.ready or now(), job.front)
  end
  local index, taker, _, last = gate and '' or ready_index(job), turn_taker(tenant, priority), turn_range(priority)
  local since = gate and gate_reached(gate, priority) or queue_reached(job.q, index, priority)
  local turn
  if job.hadTurn then
    turn = gate and since or take_early_turn(job, taker, since)
  elseif awaits_walk(job, gate or job.q) then
    turn = last - 1
  else
    local from = take_turns(gate or job.q, index, taker, since, turn_length(job))
    turn = from + turn_length(job)
    if from == since and not gate then
      call('HSET', firsts_key(job.q), taker, job.id)
    end
  end
  return int(math.min(math.floor(turn), tonumber(last)))
end

-- Returns some of the jobs that are the first of their tenants in a queue. It drops those that no longer wait.
local function first_jobs(queue, count)
  local entries, jobs = call('HRANDFIELD', firsts_key(queue), count, 'WITHVALUES'), {}
  for i = 1, #entries, 2 do
    local job = load_job(entries[i + 1])
    if job and not job.s and not is_running(job.id) then
      jobs[#jobs + 1] = job
    else
      call('HDEL', firsts_key(queue), entries[i])
    end
  end
  return jobs
end

-- Has a job's tenant start afresh in the line where the job waits.
local function forget_own_turns(job, line)
  local lanes = lanes_of(line, job.s and '' or ready_index(job))
  call('ZREM', turns_key(line), unpack(takers_in(lanes, turn_taker(tenant_of(job), job.p or 0))))
end

-- Notes that a job leaves its line out of turn. Its tenant's later jobs would wait for the gap, so once there
-- are enough to pay for it, a walk closes them.
local function give_up_turn(job)
  local tenant, line = tenant_of(job), line_of_waiter(job)
  if not (tenant and line) or job.front then
    return
  end
  local gaps = turn_taker(tenant, job.p or 0)
  if call('HINCRBY', clock_key(line), gaps, 1) >= math.max(go.TurnGaps, call('ZCARD', key_of('tag:', tenant)) / 100) then
    call('HDEL', clock_key(line), gaps)
    start_walk(walk_name(tenant, line, job.p or 0))
    forget_own_turns(job, line)
  end
end
