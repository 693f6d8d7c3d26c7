--use records gates followups states
-- Takes back jobs whose workers have no lease.

-- Returns how the job's run ended.
local function take_back(job, claim, stop)
  local ending = job.left == claim and go.EndInterrupted or go.EndCrashed
  job.runs, job.recovered = (job.runs or 0) + 1, true
  log_event(job, { what = ending, by = worker_of(claim) })
  end_claim(job, stop, function()
    if ending == go.EndInterrupted then
      count_interruption(job)
    else
      job.crashes, job.streak = (job.crashes or 0) + 1, (job.streak or 0) + 1
    end
    if (job.streak or 0) < go.FatalStreak then
      return make_ready(job, now(), true)
    end
    ending, job.error = go.EndDead, 'its worker died ' .. int(go.FatalStreak) .. ' times in a row with no progress'
    finish(job, go.Dead)
  end)
  return ending
end

run_even_if_full()
local recovered, seen = {}, 0
for _, orphan in ipairs(req.orphans) do
  if overloaded() then
    break
  end
  seen = seen + 1
  local job = load_job(orphan.id)
  local claim, stop = claim_on(orphan.id)
  local orphaned = claim == orphan.claim and not call('ZSCORE', base .. 'leases', worker_of(claim))
  if orphaned and (not job or job.ended) then
    call('HDEL', base .. 'running', orphan.id)
  elseif orphaned then
    recovered[#recovered + 1] = { id = job.id, queue = job.q, kind = job.k, detail = take_back(job, claim, stop) }
    call('HDEL', base .. 'workers', worker_of(claim))
  end
end
flush()
return reply{ seen = seen, recovered = recovered }
