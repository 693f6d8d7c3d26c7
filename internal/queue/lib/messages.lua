--use job_names
-- What a script cannot do itself, in its own partition and its own slice, it leaves as follow-ups.
local left_follow_ups = false

-- For a script whose caller is no worker, and so will not see to them itself.
local function announce_follow_ups()
  if left_follow_ups then
    signal(go.SignalFollowUps)
  end
end

local function outbox_for(to_job)
  return key_of('outbox:', partition_of(to_job))
end

-- Returns the message's ID in its outbox.
local listed_outboxes = {}
local function post(to_job, message, payload)
  local partition = partition_of(to_job)
  if not listed_outboxes[partition] then
    left_follow_ups = true
    call('SADD', base .. 'outboxes', partition) -- first, so that a failure leaves no message that nobody relays
    listed_outboxes[partition] = outbox_for(to_job)
  end
  message.to = to_job
  return call('XADD', listed_outboxes[partition], '*', 'message', cjson.encode(message), 'payload', payload or '')
end

local function result_of(job)
  local result = job.result and call('GET', job_key(job, 'result'))
  weigh(result and #result or 0)
  return result
end

-- An exchange sets this, and gives each parent in its own partition the messages that it finds here.
local messages_by_parent

-- Counts are absolute, so a message that arrives twice adds nothing.
local function tell_parent(job, state)
  if not job.parent then
    return
  end
  local message = {
    type = 'child', child = job.id, state = state, error = state == go.Dead and job.error or nil, noRestart = job.noRestart,
    tags = state and job.tags, done = math.max(job.done or 0, job.childDone or 0), failed = (job.failed or 0) + (job.childFailed or 0),
    debounced = state and job.debounce and true,
    deadBelow = state == go.Completed and job.stored and call('EXISTS', progress_key(job, 'dead-children')) == 1 or nil,
  }
  -- With a timeline it may have ended before, and that message must come first.
  if messages_by_parent and state == go.Completed and not job.logged and partition_of(job.parent) == partition_of(job.id) then
    local messages = messages_by_parent[job.parent] or {}
    messages_by_parent[job.parent], messages[#messages + 1], message.result = messages, message, result_of(job) or ''
  else
    post(job.parent, message, state and result_of(job))
  end
end
