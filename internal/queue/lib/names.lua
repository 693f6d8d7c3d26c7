-- How keys are named, and how the small values in them are spelled.
local function job_key(job, name)
  return base .. 'job:' .. job.id .. ':' .. name
end

-- Progress belongs to a generation, so that a restart need not wait for the old one's removal.
local function progress_key(job, name)
  return job_key(job, (job.gen or 0) .. ':' .. name)
end

-- Each index is listed, with its first score, among the heads of its state's exit. Ready ones are listed by queue.
local function heads_of(exit)
  return base .. 'heads:' .. exit
end

local function ready_heads(queue)
  return base .. 'heads:' .. go.ByClaim .. ':' .. queue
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

-- An entry of the running hash is a claim, then a stop request if there is one.
local function split_claim(entry)
  return string.match(entry or '', '^(%S*) ?(.*)$')
end

-- Returns the claim on a job and its stop request. Each is empty if there is none.
local function claim_on(id)
  return split_claim(call('HGET', base .. 'running', id))
end

local function is_running(id)
  return call('HEXISTS', base .. 'running', id) == 1
end

local function worker_of(claim)
  return (string.match(claim, '^[^.]*'))
end

-- A ready job's score: priority, then whether it was handed back, then arrival.
local function rank(priority, since, front)
  return int(since - (2 * priority + (front and 1 or 0)) * go.RankBand)
end

-- Tells idle workers that an empty ready index has jobs again.
local function announce(queue, index)
  call('SADD', base .. 'queues', queue)
  signal(index)
end

-- Has the sweep look at every gate again, as after a change of limits.
local function review_all_gates()
  call('HSET', base .. 'meta', 'review_gates', '-')
end
