--use records gates followups states
-- Takes back jobs, each given as ID and claim, whose worker has no lease. Replies with how many it
-- got to, and the ID, queue, kind and fate of each that it took.
local MAX_CRASHES = 5 -- in a row, with no progress

run_even_if_full()
local recovered, seen = {}, 0
for i = 2, #ARGV, 2 do
  if overloaded() then
    break
  end
  seen = seen + 1
  local job = load_job(ARGV[i])
  local claim, stop = split_claim(call('HGET', base .. 'running', ARGV[i]))
  local worker = string.match(claim, '^[^.]*')
  local orphaned = claim == ARGV[i + 1] and not call('ZSCORE', base .. 'leases', worker)
  if orphaned and (not job or job.ended) then
    call('HDEL', base .. 'running', ARGV[i])
  elseif orphaned then
    local fate = job.left == claim and 'interrupted' or 'crashed'
    job.runs = (job.runs or 0) + 1
    log_event(job, { what = fate, by = worker })
    end_claim(job, stop, function()
      if fate == 'interrupted' then
        count_interruption(job)
      else
        job.crashes, job.streak = (job.crashes or 0) + 1, (job.streak or 0) + 1
      end
      if (job.streak or 0) < MAX_CRASHES then
        return make_ready(job, now(), true)
      end
      fate, job.error = 'dead', 'its worker died ' .. MAX_CRASHES .. ' times in a row with no progress'
      finish(job, 'dead')
    end)
    call('HDEL', base .. 'workers', worker)
    recovered[#recovered + 1] = { job.id, job.q, job.k, fate }
  end
end
flush()
return { seen, recovered }
