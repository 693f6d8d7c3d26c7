-- A walk goes through a tenant's jobs, oldest first and a slice at a time. One holds or releases them, as
-- the tenant is paused or not. One that names a line gives those which wait there their turns anew.

local function follow_tenant(job)
  local claim, stop = claim_on(job.id)
  if not is_tenant_paused(job) then
    return is_held(job) and make_ready(job, job.ready or now(), job.front)
  elseif claim ~= '' then
    return stop == '' and ask_to_stop(job.id, claim, go.Hold)
  elseif line_of_waiter(job) then
    forget_own_turns(job, line_of_waiter(job))
    hold(job)
  end
end

local function close_gap(job, line, priority)
  if line_of_waiter(job) ~= line or (job.p or 0) ~= priority or job.hadTurn or job.front or is_running(job.id) then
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
  local tenant, priority, line = string.match(name, '^([^\n]*)\n(%S*) ?(.*)$')
  local ids = call('ZRANGEBYLEX', key_of('tag:', tenant), '(' .. cursor, '+', 'LIMIT', 0, go.Slice)
  for _, job in ipairs(load_jobs(ids)) do
    walked_to = job
    if line == '' then
      follow_tenant(job)
    else
      close_gap(job, line, tonumber(priority))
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
    first_jobs(queue, go.Slice / 10)
    if not head and now() - queues[i + 1] >= IDLE then
      call('ZREM', FAIR, queue)
    end
  end
  flush() -- it may have met a damaged job
  return more
end
