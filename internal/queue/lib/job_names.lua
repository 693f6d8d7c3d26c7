--use names
-- How a job's keys are named, and how the small values in them are spelled.

local function job_key(job, name)
  return key_of('job:', job.id .. ':' .. name)
end

-- Progress belongs to a generation, so that a restart need not wait for the old one's removal.
local function progress_key(job, name)
  return key_of('job:', job.id .. ':' .. (job.gen or '0') .. ':' .. name)
end

-- Returns a key of a job's progress that is about to be written, and is to last until the job expires.
local function report_key(job, name)
  call('SADD', progress_key(job, 'report'), progress_key(job, name))
  return progress_key(job, name)
end

-- Returns a record's fields as JSON, and its payload. That is nil if the record is damaged.
local function split_record(record)
  local cut = string.find(record, '\n', 1, true)
  return string.sub(record, 1, (cut or 0) - 1), cut and string.sub(record, cut + 1)
end

-- An ID ends in the two digits of its partition.
local function partition_of(id)
  return string.sub(id, go.IDLength - 1, go.IDLength)
end

-- Returns an ID that no job has, for a follow-up that is meant for a partition itself.
local function address_of(partition)
  return string.format('%0' .. go.IDLength .. 'd', partition)
end

local function is_first_version(stored_kind)
  return not string.find(stored_kind, go.VersionMark, 1, true)
end

-- Returns the claim on a job and its stop request. Each is empty if there is none.
local function claim_on(id)
  return split_claim(call('HGET', base .. 'running', id))
end

local function is_running(id)
  return call('HEXISTS', base .. 'running', id) == 1
end

-- Progress forgives earlier errors and crashes.
local function note_progress(job)
  job.progressed, job.advanced = true, now()
  job.attempts, job.streak, job.stalls, job.unit = nil, nil, nil, nil
end

-- Has the sweep look at every gate again, as after a change of limits.
local function review_all_gates()
  call('HSET', base .. 'meta', 'review_gates', '-')
end
