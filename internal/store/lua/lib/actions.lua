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

-- A running job is only asked to stop. A pause never replaces a cancel.
local function ask_worker(job, entry, name)
  local claim, stop = split_claim(entry)
  if name == 'resume' and stop == 'pause' then
    call('HSET', base .. 'running', job.id, claim .. ' ')
  elseif not ACTIONS[name].stops then
    return 'running'
  elseif stop == '' or stop == 'pause' or name == 'delete' then
    call('HSET', base .. 'running', job.id, claim .. ' ' .. name)
    signal('stop\t' .. job.id .. '\t' .. name)
  end
end

-- Returns why the action does not apply (mostly the job's state), or nothing.
local function act(id, name, actor, due)
  local job, action = load_job(id), ACTIONS[name]
  if not job then
    return 'missing'
  end
  local entry = call('HGET', base .. 'running', id)
  local refusal
  if entry then
    refusal = ask_worker(job, entry, name)
  elseif not string.find(action.from, ' ' .. state_of(job) .. ' ', 1, true) then
    refusal = state_of(job)
  elseif name == 'skip' and not job.unit then
    refusal = 'no unit'
  elseif action.revives and job.ended and unique_holder(job) then
    refusal = 'duplicate'
  end
  if refusal then
    return refusal
  end
  log_event(job, { what = name, by = actor })
  if not entry then
    action.apply(job, due)
  end
end
