--use joins
-- What an exchange does for jobs that are not plain.

local function fail(job, outcome)
  job.attempts, job.errors = outcome.attempts, (job.errors or 0) + 1
  job.error, job.unit, job.streak = outcome.error, outcome.unit, nil
end

local NEXT_STEP = {
  [go.EndCompleted] = function(job) finish(job, go.Completed) end,
  [go.EndInterrupted] = function(job)
    count_interruption(job)
    make_ready(job, now(), true)
  end,
  [go.EndFailed] = function(job, outcome)
    fail(job, outcome)
    schedule(job, now() + (outcome.delay or 0))
    local successor = successor_of(job)
    if successor and gives_way(job) then
      give_way(job, successor)
    end
  end,
  [go.EndDead] = function(job, outcome)
    fail(job, outcome)
    finish(job, go.Dead)
  end,
  [go.EndSnoozed] = function(job, outcome)
    job.streak = nil -- its handler returned, as after an error
    schedule(job, now() + (outcome.delay or 0))
  end,
  [go.EndYielded] = function(job) make_ready(job, now()) end,
  [go.EndDisplaced] = function(job)
    make_ready(job, now(), true)
    job.displaced = true
  end,
  [go.EndWaiting] = function(job, outcome)
    if outcome.awaits == go.NoChildren then
      return suspend(job)
    end
    await(job, outcome.awaits or 0)
  end,
  [go.EndUnstarted] = function(job, outcome)
    local lacked_slot = (outcome.gate or job.gate) and not job.slot
    if lacked_slot and job.rate and call('ZREM', key_of('starts:', job.rate), outcome.claim .. job.id) == 1 then
      open_at(job.rate, now())
    end
    if outcome.gate and outcome.gate ~= job.gate then
      release_slot(job)
      job.gate = outcome.gate
    end
    job.rate = outcome.rate or job.rate
    served[job.k] = true -- by the worker that claimed it
    make_ready(job, job.ready or outcome.since, job.front, is_fair(job.q) and true or nil)
  end,
}

-- Takes a completed job's summary in place of its last commit, and of the keys that earlier ones wrote.
local function summarise(job, outcome)
  note_progress(job)
  job.summary, job.done = outcome.summary, outcome.done
  job.progressed, job.advanced, job.claim, job.commits, job.told, job.failed, job.torn = nil, nil, nil, nil, nil, nil, nil
  if job.stored and not job.logged then -- else it may have been sent signals, which are kept
    job.stored = nil
    after_records(function()
      drop_keys(job, 'work')
      drop_keys(job, 'report')
    end)
  end
end

local function settle(job, outcome, stop)
  local what = outcome.what
  if what == go.EndLeft then
    job.left = outcome.claim
    return touch(job)
  elseif (outcome.commits or 0) > (job.claim == outcome.claim and job.commits or 0) then
    what = go.EndInterrupted -- Redis lost commits that this outcome rests on
  end
  local cancelled_with_family = stop == go.Cancel and is_doomed(job, {})
  if what == go.EndCompleted and stop ~= go.Delete then
    stop = ''
    if outcome.result then
      call('SET', job_key(job, 'result'), outcome.result)
      job.result = true
    end
    if outcome.summary then
      summarise(job, outcome)
    end
  end
  if what ~= go.EndUnstarted then
    job.runs, job.ran = (job.runs or 0) + 1, (job.ran or 0) + outcome.ran
    if what == go.EndCompleted and not job.logged then
      job.by = outcome.by -- its record tells all that a timeline would
    elseif what ~= go.EndCompleted or is_kept(job) then
      log_event(job, { what = what, by = outcome.by, ran = outcome.ran, detail = outcome.error })
    end
  end
  end_claim(job, stop, function() NEXT_STEP[what](job, outcome) end)
  if cancelled_with_family and job.s == go.Completed then -- it goes on down, as it would have a moment later
    cascade_to(job, 'dead-children', go.Cancel)
  end
end

-- Drops the claim on an ID that was in a ready index with no job behind it that could run.
local function drop_stray(id, damaged)
  call('HDEL', base .. 'running', id)
  if damaged and loaded[id] and not loaded[id].damaged then
    parse(id, call('HGET', base .. 'jobs', id), true)
  end
  review_all_gates() -- it may have been given a slot
end

local function settle_all(outcomes)
  local reports, ids = cjson.decode(outcomes), {}
  for i, outcome in ipairs(reports) do
    ids[i] = outcome.id
  end
  load_jobs(ids)
  messages_by_parent = {}
  for i, entry in ipairs(call('HMGET', base .. 'running', unpack(ids))) do
    local claim, stop = split_claim(entry)
    local report = reports[i]
    if claim == report.claim and (report.what == go.EndStray or not loaded[report.id]) then
      drop_stray(report.id, report.error)
    elseif claim == report.claim then
      settle(loaded[report.id], report, stop)
    end
  end
  local heard = messages_by_parent
  messages_by_parent = nil
  for parent, messages in pairs(heard) do
    if load_job(parent) then
      hear_children(loaded[parent], messages)
    end
  end
end

local function wake_overdue()
  local ids = due_members(base .. 'deadlines', now(), go.Slice / 4)
  variadic('ZREM', base .. 'deadlines', ids)
  for _, job in ipairs(load_jobs(ids)) do
    if job.awaits then -- else the last release has moved it on
      wake(job)
    end
  end
end

local function promote()
  wake_overdue()
  local time, room = int(now()), go.Slice * 3 / 4
  for _, gate in ipairs(due_members(base .. 'gates:due', now(), go.Slice / 2)) do
    call('ZREM', base .. 'gates:due', gate)
    open_gate(gate)
  end
  local indexes = due_members(heads_of(go.WhenDue), now(), go.Slice / 4)
  for i, index in ipairs(indexes) do
    local share = math.ceil(room / (#indexes - i + 1))
    for _, job in ipairs(jobs_due(index, time, share)) do
      room = room - 1
      if overloaded() then
        return
      elseif not follows_twin(job) and conflict(job) then
        job.error = 'discarded: its concurrency limit was reached'
        finish(job, go.Cancelled)
      else
        make_ready(job, job.due, job.wait and job.wait.frees)
      end
    end
  end
end

-- Drops the jobs that their rate limit does not let start now.
local function within_rates(ids, claim)
  local passed = {}
  for _, job in ipairs(load_jobs(ids)) do
    if not job.ended and pass_rate(job, claim) then
      passed[#passed + 1] = job.id
    end
  end
  return passed
end
