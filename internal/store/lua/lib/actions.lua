-- What an operator, or a parent's cascade, can do to a job.
local LIVE = ' ready scheduled retrying blocked throttled waiting '

local ACTIONS = {
  pause = { from = LIVE, stops = true, apply = pause },
  resume = { from = ' paused ', apply = resume },
  cancel = { from = LIVE .. 'paused dead ', stops = true, apply = function(job) finish(job, 'cancelled') end },
  delete = { from = LIVE .. 'paused dead completed cancelled ', stops = true, apply = delete },
  retry = { from = ' dead retrying ', revives = true, apply = revive },
  restart = { from = ' dead retrying paused cancelled completed ', revives = true, apply = restart },
  skip = {
    from = ' dead retrying ', revives = true,
    apply = function(job)
      job.skip, job.unit = job.unit, nil
      revive(job)
    end,
  },
  reschedule = {
    from = ' scheduled retrying ',
    apply = function(job, due) schedule(job, math.max(due, now())) end,
  },
}

-- A pause never replaces a cancel.
local function ask_worker(job, entry, name)
  local claim, stop = split_claim(entry)
  if name == 'resume' and stop == 'pause' then
    job.ownPause = nil
    call('HSET', base .. 'running', job.id, claim .. ' ')
    cascade(job, 'resume')
  elseif not ACTIONS[name].stops then
    return 'running'
  elseif stop == '' or stop == 'pause' or name == 'delete' then
    ask_to_stop(job.id, claim, name)
  end
end

local function refusal_of(job, name)
  local action = ACTIONS[name]
  if not string.find(action.from, ' ' .. state_of(job) .. ' ', 1, true) then
    return state_of(job)
  elseif action.revives and job.damaged then
    return 'damaged'
  elseif name == 'skip' and not job.unit then
    return 'no unit'
  elseif name == 'restart' and (job.noRestart or rules_of(job).noRestart) then
    return 'no restart'
  elseif action.revives and job.ended and unique_holder(job) then
    return 'duplicate'
  end
end

-- Of a job that completed and was not kept, only the ID is left to delete.
local function act_on_missing(id, name)
  local completions_set = find_completion(id)
  if not completions_set then
    return 'missing'
  elseif name ~= 'delete' then
    return 'not kept'
  end
  call('SREM', completions_set, id)
end

local function apply(job, name, actor, due)
  local entry = call('HGET', base .. 'running', job.id)
  local refusal
  if entry then
    refusal = ask_worker(job, entry, name)
  else
    refusal = refusal_of(job, name)
  end
  if refusal then
    return refusal
  end
  log_event(job, { what = name, by = actor })
  if not entry then
    ACTIONS[name].apply(job, due)
  end
end

-- Returns why the action does not apply (mostly the job's state), or nothing.
local function act(id, name, actor, due)
  local job = load_job(id)
  if not job then
    return act_on_missing(id, name)
  end
  local refusal = apply(job, name, actor, due)
  -- A child that is paused on its own, even after its parent was, stays so when the parent resumes.
  if name == 'pause' and job.parent and (not refusal or refusal == 'paused' and not job.ownPause) then
    job.ownPause = true
    return touch(job)
  end
  return refusal
end

local function obey_parent(id, name)
  local job = load_job(id)
  if not job or name == 'resume' and job.ownPause then
    return
  elseif job.s == 'completed' then
    return cascade_to(job, 'dead-children', name)
  end
  -- A job that has died, or been retried since, still passes the word on to its own children.
  if apply(job, name, 'its parent') and name ~= 'cancel' and (job.s == 'dead' or not job.ended) then
    cascade(job, name)
  end
end
