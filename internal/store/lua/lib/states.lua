-- Each change of a job's state is one function here. The package doc has the table of states.
local REPORT_RETENTION = 7 * 24 * 3600 * 1000
local LARGE_PAYLOAD = 2048

local function make_ready(job, since, front)
  job.ready, job.front, job.due, job.awaits = since, front or nil, nil, nil
  if job.gate and not job.slot then
    if not has_room(job) then
      return wait_at(job, job.gate, 'blocked')
    end
    take_slot(job)
  end
  move(job, 'ready', rank_of(job))
end

-- A half-applied job keeps its slot, so that the next one cannot overtake it.
local function step_aside(job)
  leave_gate(job)
  if job.slot and not (job.progressed or rules_of(job).strict) then
    release_slot(job)
  end
end

local function schedule(job, due)
  step_aside(job)
  job.due = due
  move(job, job.attempts and 'retrying' or 'scheduled', int(due))
end

local function count_interruption(job)
  job.interruptions, job.stalls = (job.interruptions or 0) + 1, (job.stalls or 0) + 1
end

local function await_children(job, at_most)
  if call('HLEN', progress_key(job, 'children')) <= at_most then
    return make_ready(job, now(), true)
  end
  job.awaits = at_most
  move(job, 'waiting', int(now()))
end

local function pause(job)
  step_aside(job)
  move(job, 'paused', int(now()))
  cascade(job, 'pause')
end

local function resume(job)
  cascade(job, 'resume')
  if job.awaits then
    await_children(job, job.awaits)
  elseif job.due and job.due > now() then
    schedule(job, job.due)
  else
    make_ready(job, now(), job.progressed)
  end
end

-- Returns the job that makes this one a duplicate. A key that is held only until its job starts is
-- judged here rather than freed by the claim, so that claims need not look inside jobs.
local function unique_holder(job)
  local id = job.unique and call('HGET', base .. 'unique', job.unique)
  local holder = id and id ~= job.id and load_job(id)
  if holder and holder.untilStart and (holder.runs or call('HEXISTS', base .. 'running', id) == 1) then
    return nil
  end
  return holder and id
end

-- Once it has been forgotten, an idempotency key may belong to a newer job.
local function owns_once(job)
  return job.once and (call('GET', base .. 'once:' .. job.once) or job.id) == job.id
end

local function hold_keys(job)
  if job.unique and not (job.untilStart and job.runs) then
    call('HSET', base .. 'unique', job.unique, job.id)
  end
  if owns_once(job) then
    call('SET', base .. 'once:' .. job.once, job.id)
  end
end

local function free_keys(job)
  if job.unique and call('HGET', base .. 'unique', job.unique) == job.id then
    call('HDEL', base .. 'unique', job.unique)
  end
  if owns_once(job) then
    call('PEXPIRE', base .. 'once:' .. job.once, int(job.onceFor))
  end
end

local function conflicts(job)
  return job.gate and not job.slot and not job.runs and rules_of(job).discard and not has_room(job)
end

-- Returns nothing, or the ID of the job that stands in the way.
local function create(id, job, payload)
  if job.delay then
    job.due, job.delay = now() + job.delay, nil
  end
  local later = job.due and job.due > now()
  job.id = id
  local existing = job.once and call('GET', base .. 'once:' .. job.once)
    or unique_holder(job)
    or not later and conflicts(job) and (call('SRANDMEMBER', base .. 'holders:' .. job.gate) or first_waiter(job.gate).id)
  if existing then
    return existing
  end
  if #payload > LARGE_PAYLOAD then
    call('HSET', base .. 'payloads', id, payload)
    job.large, payload = true, ''
  end
  loaded[id], payloads[id] = job, payload
  hold_keys(job)
  for _, tag in ipairs(job.tags or {}) do
    call('ZADD', base .. 'tag:' .. tag, 0, id)
  end
  if later then
    schedule(job, job.due)
  else
    make_ready(job, now())
  end
end

local function purge(job)
  discard_work(job)
  discard(job, 'report')
  if job.logged or job.result then
    call('UNLINK', job_key(job, 'events'), job_key(job, 'result'))
  end
  if job.large then
    call('HDEL', base .. 'payloads', job.id)
  end
  for _, tag in ipairs(job.tags or {}) do
    call('ZREM', base .. 'tag:' .. tag, job.id)
  end
  forget(job)
end

-- The finaliser's ID extends its job's, which keeps it in this partition and so in this script.
local function finalise(job, state)
  local finaliser = rules_of(job).finally
  if finaliser then
    job.ends = (job.ends or 0) + 1
    local payload = payload_of(job)
    local cut = string.find(payload, '\n', 1, true)
    local outcome = cjson.encode({ id = job.id, state = state, error = state ~= 'completed' and job.error or nil })
    local result = job.result and call('GET', job_key(job, 'result')) or 'null'
    local fields = cjson.decode(cjson.encode(finaliser))
    fields.tags = job.tags
    create(job.id .. '-' .. job.ends, fields,
      string.sub(payload, 1, cut) .. string.sub(outcome, 1, -2)
        .. ',"result":' .. result .. ',"args":' .. string.sub(payload, cut + 1) .. '}')
  end
end

local function is_kept(job)
  return job.keep or job.stored or job.result
end

-- Ends a job as completed, cancelled or dead. A dead job has told everyone already.
local function finish(job, state)
  if job.s ~= 'dead' then
    leave_gate(job)
    release_slot(job)
    free_keys(job)
    tell_parent(job, state)
    finalise(job, state)
  end
  job.ended, job.due, job.awaits = now(), nil, nil
  if state == 'dead' then
    move(job, state, int(now()))
  elseif state == 'cancelled' or is_kept(job) then
    discard_work(job)
    move(job, state, int(now() + (job.keep or REPORT_RETENTION)))
  else
    purge(job)
  end
end

local function delete(job)
  if job.s ~= 'completed' and job.s ~= 'cancelled' then
    finish(job, 'cancelled')
  end
  purge(job)
end

local function revive(job)
  job.attempts, job.streak, job.ended = nil, nil, nil
  hold_keys(job)
  make_ready(job, now(), job.progressed)
end

local function restart(job)
  discard_work(job)
  discard(job, 'report')
  job.gen = (job.gen or 0) + 1
  job.stored, job.progressed, job.skip, job.unit, job.result = nil, nil, nil, nil, nil
  job.done, job.failed, job.childDone, job.childFailed = nil, nil, nil, nil
  call('UNLINK', job_key(job, 'result'))
  revive(job)
end

-- Takes a job from its worker. next_step moves it on, unless it was asked to stop meanwhile.
local function end_claim(job, stop, next_step)
  call('HDEL', base .. 'running', job.id)
  filed[job.id], job.left = nil, nil
  if stop == 'delete' then
    return delete(job)
  elseif stop == 'cancel' then
    return finish(job, 'cancelled')
  end
  next_step()
  if stop == 'pause' and not job.ended then
    pause(job)
  end
end
