--use records gates followups states actions
-- Deletes the next slice of the jobs with a tag. One that is running is asked to stop, unless its worker has no lease.
local index, last, running = key_of('tag:', req.tag), '', {}

local function erase(id)
  local job = load_job(id)
  local claim, stop = claim_on(id)
  if not job then
    call('ZREM', index, id)
  elseif claim == '' then
    apply(job, go.Delete, req.actor)
  elseif tonumber(call('ZSCORE', base .. 'leases', worker_of(claim)) or 0) <= now() then
    job.recovered = true -- no other worker may be left to do this
    log_event(job, { what = go.EndCrashed, by = worker_of(claim) })
    end_claim(job, go.Delete)
  else
    running[#running + 1] = id
    return stop ~= go.Delete and apply(job, go.Delete, req.actor)
  end
end

run_even_if_full()
mark_tag(req.tag, req.length)
for _, id in ipairs(call('ZRANGEBYLEX', index, '(' .. req.after, '+', 'LIMIT', 0, go.Slice / 2)) do
  erase(id)
  last = id
  if overloaded() then
    break
  end
end
flush()
return reply{ last = last, running = running }
