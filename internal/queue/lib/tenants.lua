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

local function walk_name(tenant, line)
  return tenant .. '\n' .. (line or '')
end

local function start_walk(tenant, line)
  call('HSET', WALKS, walk_name(tenant, line), '0')
  exists[WALKS], left_follow_ups = 1, true
end

local walked_to -- the job that a walk is at

-- Reports whether a walk will give the job its turn, after those of its tenant's earlier jobs.
local function awaits_walk(job, tenant, line)
  local cursor = tenant and job ~= walked_to and is_in_use(WALKS) and call('HGET', WALKS, walk_name(tenant, line))
  return cursor and job.id > cursor
end

-- Returns a job's score among the ready or, given a gate, among its waiters.
local function place_of(job, gate)
  local tenant, priority = tenant_of(job), job.p or 0
  if tenant then
    make_fair(job.q)
  end
  if job.front or not is_fair(job.q) or gate and gate == job.gate and rules_of(job).strict then
    return rank(priority, job.ready or now(), job.front)
  end
  local since = gate and gate_reached(gate, priority) or queue_reached(job.q, go.Ready .. '\t' .. ready_lane(job), priority)
  if job.hadTurn then
    return int(since)
  elseif awaits_walk(job, tenant, gate or job.q) then
    return rank(priority, go.RankBand - 2)
  end
  local from, step, last = take_turns(gate or job.q, since, tenant, priority, job.weight or 1, 1)
  return int(math.min(math.floor(from + step), last))
end

-- Notes that a job leaves its line out of turn. Its tenant's later jobs would wait for the gap, so once there
-- are enough to pay for it, a walk closes them.
local function give_up_turn(job)
  local tenant, line = tenant_of(job), line_of_waiter(job)
  if not (tenant and line) or job.front then
    return
  end
  local gaps = redis.sha1hex(tenant)
  if call('HINCRBY', clock_key(line), gaps, 1) >= math.max(go.TurnGaps, call('ZCARD', base .. 'tag:' .. tenant) / 100) then
    call('HDEL', clock_key(line), gaps)
    start_walk(tenant, line)
  end
end
