-- What an operator, or a parent's cascade, can do to a job. Go's job.Lifecycle says in which states.
local APPLY = {
  [go.Pause] = pause,
  [go.Resume] = resume,
  [go.Reschedule] = function(job, due) reschedule(job, math.max(due, now())) end,
  [go.Retry] = revive,
  [go.Skip] = function(job)
    job.skip, job.unit = job.unit, nil
    revive(job)
  end,
  [go.Restart] = restart,
  [go.Cancel] = function(job) finish(job, go.Cancelled) end,
  [go.Delete] = delete,
}

local STANDS_IN_THE_WAY = {
  [go.Damaged] = function(job) return job.damaged end,
  [go.NoUnit] = function(job) return not job.unit end,
  [go.NoRestart] = function(job) return job.noRestart or rules_of(job).noRestart end,
  [go.TenantPaused] = is_held,
  [go.KeyTaken] = function(job) return job.ended and unique_holder(job) end,
}

local STATES_ALLOWING, OBSTACLES = go.StatesAllowing, go.Obstacles

local function wrong_state(state, name)
  if not string.find(STATES_ALLOWING[name], ' ' .. state .. ' ', 1, true) then
    return 'it is ' .. state
  end
end

-- A pause never replaces a cancel.
local function ask_worker(job, claim, stop, name)
  if name == go.Resume and stop == go.Pause then
    job.ownPause = nil
    call('HSET', base .. 'running', job.id, claim .. ' ')
    cascade(job, go.Resume)
    return nil
  end
  local refusal = wrong_state(go.Running, name)
  if not refusal and (stop == '' or stop == go.Pause or stop == go.Hold or name == go.Delete) then
    ask_to_stop(job.id, claim, name)
  end
  return refusal
end

local function obstacle_to(job, name)
  for _, obstacle in ipairs(OBSTACLES[name] or {}) do
    if STANDS_IN_THE_WAY[obstacle](job) then
      return obstacle
    end
  end
end

-- Of a job that completed and was not kept, only the ID is left to delete.
local function act_on_missing(id, name)
  local completions_set = find_completion(id)
  if not completions_set then
    return go.NoSuchJob
  elseif name ~= go.Delete then
    return 'it is completed, and was not kept'
  end
  local job = { id = id, ends = 10 } -- it may have had a few finalisers, and a parent anywhere
  note_deletion(job)
  notify_all(job, trace_notice_of(job, { 'outboxes', 'parents' }))
  call('SREM', completions_set, id)
end

local function apply(job, name, actor, due)
  local claim, stop = claim_on(job.id)
  local refusal
  if claim ~= '' then
    refusal = ask_worker(job, claim, stop, name)
  elseif not (name == go.Pause and is_held(job)) then -- this pause outlasts that of its tenant
    refusal = wrong_state(state_of(job), name) or obstacle_to(job, name)
  end
  if refusal then
    return refusal
  end
  log_event(job, { what = name, by = actor })
  if claim == '' then
    give_up_turn(job)
    APPLY[name](job, due)
  end
end

-- Returns why the action does not apply, or nothing.
local function act(id, name, actor, due)
  local job = load_job(id)
  if not job then
    return act_on_missing(id, name)
  end
  local refusal = apply(job, name, actor, due)
  -- A child that is paused on its own, even after its parent was, stays so when the parent resumes.
  if name == go.Pause and job.parent and (not refusal or job.s == go.Paused and not job.ownPause) then
    job.ownPause = true
    return touch(job)
  end
  return refusal
end

-- A debounced child that others have enqueued too is not its parent's to cancel.
local function leave_family(job)
  if not job.parent then
    return
  end
  tell_parent(job, go.Cancelled)
  job.parent, job.line, job.above, job.shared = nil, nil, nil, nil
  touch(job)
  if not job.ownPause then
    apply(job, go.Resume, 'its parent')
  end
end

local function obey_parent(id, name)
  local job = load_job(id)
  if not job or name == go.Resume and job.ownPause then
    return
  elseif name == go.Cancel and job.debounce and (job.shared or not job.parent) and not job.ended then
    return leave_family(job)
  elseif is_erased(job) then
    return apply(job, go.Delete, 'its parent')
  elseif job.s == go.Completed then
    return cascade_to(job, 'dead-children', name)
  end
  -- A job that has died, or been retried since, still passes the word on to its own children.
  if apply(job, name, 'its parent') and name ~= go.Cancel and (job.s == go.Dead or not job.ended) then
    cascade(job, name)
  end
end
