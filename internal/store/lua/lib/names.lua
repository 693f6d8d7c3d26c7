-- The keys that belong to one job.
local function job_key(job, name)
  return base .. 'job:' .. job.id .. ':' .. name
end

-- Progress belongs to a generation, so that a restart need not wait for the old one's removal.
local function progress_key(job, name)
  return job_key(job, (job.gen or 0) .. ':' .. name)
end
