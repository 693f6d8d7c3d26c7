-- A job's wait is for a signal, a time, a join's deadline or a twin: see job.Wait. Waking a job is always safe,
-- since whatever made it wait looks again.

local function end_wait(job)
  if job.wait then
    call('ZREM', base .. 'deadlines', job.id)
    job.wait = nil
  end
end

local function start_waiting(job, awaits)
  if job.wait and job.wait.due < go.Never then
    call('ZADD', base .. 'deadlines', int(job.wait.due), job.id)
  end
  job.awaits = awaits
  move(job, go.Waiting, int(now()))
end
