--use keys disposal waits
-- Each change of a job's state is one function here. Go's job.Lifecycle is the table of states.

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
  move(job, job.attempts and go.Retrying or go.Scheduled, int(due))
end

-- Pauses a job for as long as its tenant is.
local function hold(job)
  step_aside(job)
  move(job, go.Paused, int(now()))
  job.held = true
end

local function is_held(job)
  return job.held and job.s == go.Paused
end

local function await_twin(job)
  if not job.debounce then
    return schedule(job, now() + 100)
  end
  step_aside(job)
  job.wait = { due = now() + 30000 } -- the twin's end wakes it sooner, unless the last release reports that
  start_waiting(job, go.NoChildren)
end

local function make_ready(job, since, front, had_turn)
  end_wait(job)
  if follows_twin(job) then
    return await_twin(job)
  end
  if front then -- no more jobs are handed back than there are slots, but any number may be woken
    had_turn = job.s and tenant_of(job) and true
  end
  job.ready, job.front, job.hadTurn, job.due, job.awaits, job.displaced = since, front or nil, had_turn, nil, nil, nil
  if is_tenant_paused(job) or awaits_walk(job) then
    return hold(job)
  elseif job.gate and not job.slot and not goes_without_slot(job) then
    -- A script that failed to bring the job back may have left it a slot. In line as well, it would start twice.
    if not has_room(job) and not (job.s and call('SISMEMBER', key_of('holders:', job.gate), job.id) == 1) then
      return wait_at(job, job.gate, go.Blocked)
    end
    take_slot(job)
  end
  move(job, go.Ready, place_of(job))
end

local function count_interruption(job)
  job.interruptions, job.stalls = (job.interruptions or 0) + 1, (job.stalls or 0) + 1
end

-- Lets a job run as soon as its time has come.
local function carry_on(job)
  if job.due and job.due > now() and not (job.debounce and follows_twin(job)) then
    schedule(job, job.due)
  else
    make_ready(job, now(), job.progressed)
  end
end

-- Has a job wait until so many children are left or, for go.NoChildren, until its wait ends. Either may be so already.
local function await(job, children)
  if children == go.NoChildren and not job.wait or call('HLEN', progress_key(job, 'children')) <= children then
    return make_ready(job, now(), true)
  end
  start_waiting(job, children)
end

-- Takes a job that has stopped for a signal or to sleep. To have got there is progress.
local function suspend(job)
  local wait = job.wait or {}
  note_progress(job)
  if wait.frees then
    release_slot(job)
  end
  if wait.sleeps then
    return schedule(job, wait.due)
  end
  await(job, go.NoChildren)
end

-- Ends a job's wait. One that is paused or running finds that out when it is resumed or reported.
local function wake(job)
  end_wait(job)
  job.awaits = nil
  touch(job)
  if job.s == go.Waiting then
    carry_on(job)
  end
end

local function reschedule(job, due)
  if job.wait and job.wait.sleeps then
    call('HSET', progress_key(job, 'waits'), go.DueField .. job.wait.step, int(due))
  end
  schedule(job, due)
end

local function pause(job)
  step_aside(job)
  move(job, go.Paused, int(now()))
  cascade(job, go.Pause)
end

local function resume(job)
  job.ownPause = nil
  cascade(job, go.Resume)
  if job.awaits then
    await(job, job.awaits)
  else
    carry_on(job)
  end
end

-- Reports whether a slot of a child's limit is held by a job that is about to be cancelled.
local freeing = {}
local function is_freeing(child)
  local asked = child.gate .. child.parent
  if freeing[asked] == nil then
    freeing[asked] = false
    for _, holder in ipairs(load_jobs(call('SRANDMEMBER', key_of('holders:', child.gate), 50))) do
      weigh(500)
      freeing[asked] = freeing[asked] or is_doomed(holder, child)
    end
  end
  return freeing[asked]
end

-- Returns the ID of a job for which this one, of a kind that does not wait for its limit, is discarded.
local function conflict(job)
  if job.gate and not job.slot and not job.runs and rules_of(job).discard and not has_room(job) then
    local other = waiter_at(job.gate, '-1') or load_job(call('SRANDMEMBER', key_of('holders:', job.gate)) or '')
    return other and not is_doomed(other, job) and not (job.parent and is_freeing(job)) and other.id
  end
end

-- A running job is only asked to stop.
local function ask_to_stop(id, claim, request)
  call('HSET', base .. 'running', id, claim .. ' ' .. request)
  signal(go.SignalStop .. '\t' .. id .. '\t' .. request)
end

local finish

-- Cancels a twin ahead of the cascade that is on its way to it. If it is running, the job waits for it to stop.
local function supersede(twin, job)
  weigh(5000) -- it costs about as much as copying this many bytes
  local claim, stop = claim_on(twin.id)
  if claim == '' then
    finish(twin, go.Cancelled)
    local earlier = unique_holder(job) -- the twin was waiting for this one to stop
    return earlier and supersede(earlier, job)
  end
  log_event(twin, { what = go.Cancel, by = 'its parent' })
  ask_to_stop(twin.id, claim, stop == go.Delete and stop or go.Cancel)
  job.follows = twin.id
end

-- A child takes over the idempotency key of one that is cancelled with its family before it ever ran.
local function takes_key(child, id)
  local holder = child.parent and load_job(id)
  if not holder or holder.runs or is_running(id) or not is_doomed(holder, child) then
    return false
  elseif not holder.ended then
    weigh(5000)
    finish(holder, go.Cancelled)
  end
  delete_lapsing('once:' .. child.once)
  return true
end

-- Reports whether another enqueue has taken the job's idempotency key to another partition: see pin.go.
local function lost_pin(job)
  return job.pin and call('EXISTS', key_of('void:', job.pin)) == 1
end

local function store_payload(job, payload)
  local large = #payload > go.LargePayload
  if large then
    on_failure(function() -- with no record, nothing would ever remove it
      return call('HEXISTS', base .. 'jobs', job.id) == 1 or call('HDEL', base .. 'payloads', job.id)
    end)
    call('HSET', base .. 'payloads', job.id, payload)
  elseif job.large then
    after_records(function() return job.large or call('HDEL', base .. 'payloads', job.id) end)
  end
  job.large, job.size, payloads[job.id] = large or nil, large and #payload or nil, large and '' or payload
end

local function list_tags(job)
  for _, tag in ipairs(job.tags or {}) do
    call('ZADD', key_of('tag:', tag), 0, job.id)
  end
end

local function unlist_tags(job)
  for _, tag in ipairs(job.tags or {}) do
    call('ZREM', key_of('tag:', tag), job.id)
  end
end

--use debounce

-- Returns nothing, or the ID of the job that stands in the way and whether that has taken this one's arguments.
local function create(id, job, payload)
  if job.delay then
    job.due, job.delay = now() + job.delay, nil
  end
  job.id, job.pin = id, nil
  local earlier = job.once and once_holder(job.once) or job.twin
  if earlier and earlier ~= id and not takes_key(job, earlier) then
    return earlier
  end
  job.twin = nil
  local merged = job.debounce and debounce(job, payload)
  if merged then
    return merged.id, true
  end
  local twin = not job.debounce and unique_holder(job)
  if twin and not is_doomed(twin, job) then
    return twin.id
  elseif twin then
    supersede(twin, job)
  end
  local later = job.due and job.due > now()
  local other = not later and conflict(job)
  if other then
    return other
  end
  store_payload(job, payload)
  loaded[id] = job
  hold_keys(job)
  list_tags(job)
  carry_on(job)
end

-- Creates a job that comes again if this script fails, and may then find itself at its gate already.
local function create_offered(id, job, payload)
  if job.gate then
    job.id, job.slot = id, call('SISMEMBER', key_of('holders:', job.gate), id) == 1 or nil
    call('ZREM', key_of('waiters:', job.gate), as_waiter(job))
  end
  return create(id, job, payload)
end

local function purge(job, completed)
  if completed then
    completions[#completions + 1] = job.id
  end
  unlist_disposable(job)
  discard_work(job, true)
  if job.logged or job.result then
    call('UNLINK', job_key(job, 'events'), job_key(job, 'result'))
  end
  if job.large then
    after_records(function() call('HDEL', base .. 'payloads', job.id) end)
  end
  if job.tags then
    after_records(function() unlist_tags(job) end) -- or a failure could hide the job from a pause or an erasure
  end
  forget(job)
end

-- The finaliser's ID extends its job's, which keeps it in this partition and so in this script.
local function finalise(job, state)
  local finaliser = rules_of(job).finally
  if finaliser and not is_erased(job) then
    job.ends = (job.ends or 0) + 1
    local payload = payload_of(job)
    local cut = string.find(payload, '\n', 1, true) or 0
    local outcome = cjson.encode({ id = job.id, state = state, error = state ~= go.Completed and job.error or nil })
    local result = result_of(job) or 'null'
    local fields = cjson.decode(cjson.encode(finaliser))
    fields.tags, fields.hidden, fields.weight = job.tags, job.hidden, job.weight
    fields.origin = job.line or job.origin
    for _, name in ipairs(job.parent and job.secret or {}) do -- some may be inherited
      fields.secret = fields.secret or {}
      table.insert(fields.secret, name)
    end
    create(job.id .. '-' .. job.ends, fields,
      string.sub(payload, 1, cut) .. string.sub(outcome, 1, -2)
        .. ',"result":' .. result .. ',"args":' .. string.sub(payload, cut + 1) .. '}')
  end
end

local function is_kept(job)
  return job.keep or job.stored or job.summary or job.result or job.brief
end

-- Ends a job as completed, cancelled or dead. A dead job has told everyone already.
function finish(job, state)
  if job.s ~= go.Dead then
    leave_gate(job)
    release_slot(job)
    free_keys(job)
    tell_parent(job, state)
    finalise(job, state)
  end
  end_wait(job)
  job.ended, job.due, job.awaits, job.ownPause = now(), nil, nil, nil
  local successor = successor_of(job)
  if successor then
    successor.follows = nil
    wake(successor)
  end
  if state == go.Dead then
    return move(job, state, int(now()))
  elseif state == go.Cancelled then
    cascade_to(job, 'dead-children', go.Cancel)
  elseif is_kept(job) then
    list_if_disposable(job)
  else
    return purge(job, true)
  end
  discard_work(job)
  local has_report = job.stored or job.summary or job.result or state == go.Cancelled
  move(job, state, int(now() + (job.keep or not has_report and job.brief or REPORT_RETENTION)))
end

function set_aside(job)
  call('HDEL', base .. 'running', job.id)
  job.ended = now() -- first, or it could be passed the slot that it gives up
  if EXITS[job.s or ''] == go.ByExpiry then
    job.s = go.Dead -- it has told everyone already
  end
  finish(job, go.Dead)
  review_all_gates() -- its record may no longer say which slot it holds
end

local function delete(job)
  note_deletion(job)
  if job.s ~= go.Completed and job.s ~= go.Cancelled then
    finish(job, go.Cancelled)
  elseif job.s == go.Completed then
    cascade_to(job, 'dead-children', go.Cancel)
  end
  purge(job)
end

local function revive(job)
  -- Its family was cancelled, so it goes on alone. One that has not ended has that cancel still to come.
  if job.ended and job.parent and is_doomed(job, {}) then
    job.line = { job.id }
  end
  job.attempts, job.streak, job.ended, job.ownPause = nil, nil, nil, nil
  hold_keys(job)
  make_ready(job, now(), job.progressed)
end

local function restart(job)
  unlist_disposable(job)
  cascade_to(job, 'dead-children', go.Cancel)
  discard_work(job, true)
  job.gen = (job.gen or 0) + 1
  job.stored, job.progressed, job.skip, job.unit, job.result, job.torn = nil, nil, nil, nil, nil, nil
  job.done, job.failed, job.childDone, job.childFailed, job.summary, job.joinedBytes = nil, nil, nil, nil, nil, nil
  call('UNLINK', job_key(job, 'result'))
  revive(job)
end

-- Takes a job from its worker. next_step moves it on, unless it was asked to stop meanwhile.
local function end_claim(job, stop, next_step)
  if stop == '' then
    call('HDEL', base .. 'running', job.id)
  else
    obeyed[#obeyed + 1] = job.id
  end
  filed[job.id], job.left = nil, nil
  if stop == go.Delete then
    return delete(job)
  elseif stop == go.Cancel then
    return finish(job, go.Cancelled)
  end
  next_step()
  if stop == go.Pause and not job.ended then
    pause(job)
  end
end
