--use streams records gates followups states actions
-- Keeps a signal for a job's step, and wakes the job if it waits for that one.
local is_new, memo = is_new_call(req.stream, req.seq)
if not is_new then
  return reply{ refusal = memo }
end

local function awaits_it(job)
  return job.wait and job.wait.outline and job.wait.step == req.name
end

-- Returns why the signal is refused, or nothing.
local function keep(job, waits)
  local claim, stop = claim_on(job.id)
  local early = (call('HGET', waits, 'early') or 0) + (awaits_it(job) and 0 or math.max(#req.value, go.LeastSignal))
  if job.damaged then
    return go.Damaged
  elseif job.ended and job.s ~= go.Dead then
    return 'it is ' .. job.s
  elseif stop == go.Cancel or stop == go.Delete then
    return 'it is being cancelled'
  elseif (tonumber(call('HGET', waits, go.DueField .. req.name)) or go.Never) <= now() then
    return 'the deadline has passed'
  elseif early > go.MaxEarlySignals then
    return 'it has its limit of signals that came early, which is 1 MiB: send this one when it waits for it'
  end
  if claim ~= '' then
    call('HSET', base .. 'running', job.id, claim .. ' ' .. stop) -- so that it does not end as a plain job
  end
  call('HSET', report_key(job, 'waits'), go.SignalField .. req.name, req.value, 'early', int(early))
  job.joinedBytes = (job.joinedBytes or 0) + #req.name + #req.value
  log_event(job, { what = go.EventSignal, by = req.actor, detail = req.name })
end

local function send()
  local job = load_job(req.id)
  if not job then
    return act_on_missing(req.id)
  end
  local waits = progress_key(job, 'waits')
  local earlier = call('HGET', waits, go.SignalField .. req.name)
  if earlier and earlier ~= req.value then
    return 'it was already sent another value'
  end
  local refusal = not earlier and keep(job, waits)
  if refusal then
    return refusal
  end
  -- Also for the same value again, since the script that kept it may have failed.
  job.stored = true
  touch(job)
  if awaits_it(job) then
    wake(job)
  end
end

local refusal = send() or ''
flush()
remember(req.stream, req.seq, refusal)
return reply{ refusal = refusal }
