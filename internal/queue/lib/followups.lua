--use messages family reports

-- A worker that was frozen may finish an upload long after its job has ended, and die before it can tidy up.
local SECOND_SWEEP = 2 * 3600 * 1000

local function drop_keys(job, lifetime)
  left_follow_ups = drop_listed(progress_key(job, lifetime)) or left_follow_ups
end

local function discard_work_now(job)
  cascade_to(job, 'children', go.Cancel)
  drop_keys(job, 'work')
  for _, leftover in ipairs(call('SMEMBERS', progress_key(job, 'leftovers'))) do
    left_follow_ups = true
    call('ZADD', base .. 'leftovers', int(now()), leftover)
    if job.recovered then
      call('ZADD', base .. 'leftovers:again', int(now() + SECOND_SWEEP), leftover)
    end
  end
  call('DEL', progress_key(job, 'leftovers'))
end

-- Cancels a job's children, and removes what only a resume needs, and its report if asked.
local function discard_work(job, with_report)
  if job.stored then
    local generation = { id = job.id, gen = job.gen, stored = true, recovered = job.recovered } -- a restart is about to change the job
    after_records(function()
      discard_work_now(generation)
      if with_report then
        drop_keys(generation, 'report')
      end
    end)
  end
end
