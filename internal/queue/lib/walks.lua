-- A walk goes through a tenant's jobs, oldest first and a slice at a time. One holds or releases them, as
-- the tenant is paused or not. One that names a line gives those which wait there their turns anew.

local function follow_tenant(job)
  local claim, stop = claim_on(job.id)
  if not is_tenant_paused(job) then
    return is_held(job) and make_ready(job, job.ready or now(), job.front)
  elseif claim ~= '' then
    return stop == '' and ask_to_stop(job.id, claim, go.Hold)
  elseif line_of_waiter(job) then
    call('ZREM', turns_key(line_of_waiter(job)), turn_taker(tenant_of(job), job.p or 0))
    hold(job)
  end
end

local function close_gap(job, line)
  if line_of_waiter(job) ~= line or job.front or is_running(job.id) then
    return
  elseif job.s then
    return wait_at(job, line, job.s)
  end
  move(job, go.Ready, place_of(job))
end

-- Does one slice of a walk. Returns whether there was one to do.
local function walk(name)
  local cursor = name and call('HGET', WALKS, name)
  if not cursor then
    return false
  end
  local tenant, line = string.match(name, '^([^\n]*)\n(.*)$')
  if cursor == '0' and line ~= '' then
    local takers = {}
    for priority = -go.MaxPriority, go.MaxPriority do
      takers[#takers + 1] = turn_taker(tenant, priority)
    end
    variadic('ZREM', turns_key(line), takers)
  end
  local ids = call('ZRANGEBYLEX', base .. 'tag:' .. tenant, '(' .. cursor, '+', 'LIMIT', 0, go.Slice)
  for _, job in ipairs(load_jobs(ids)) do
    walked_to = job
    if line == '' then
      follow_tenant(job)
    else
      close_gap(job, line)
    end
  end
  flush()
  if #ids == go.Slice then
    call('HSET', WALKS, name, ids[#ids])
  else
    call('HDEL', WALKS, name)
  end
  return true
end

local function continue_walk()
  return walk(call('HRANDFIELD', WALKS, 1)[1])
end
