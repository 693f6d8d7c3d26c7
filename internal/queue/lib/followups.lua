--use messages family

-- Hands the keys that a registry lists ('work' or 'report') to the sweep.
local function discard(job, registry)
  if job.stored then
    call('SADD', base .. 'trash', progress_key(job, registry))
    left_follow_ups = true
  end
end

local function discard_work(job)
  if job.stored then
    cascade_to(job, 'children', go.Cancel)
    discard(job, 'work')
    for _, leftover in ipairs(call('SMEMBERS', progress_key(job, 'leftovers'))) do
      call('ZADD', base .. 'leftovers', int(now()), leftover)
    end
    call('DEL', progress_key(job, 'leftovers'))
  end
end
