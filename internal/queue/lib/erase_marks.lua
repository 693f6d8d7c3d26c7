--use messages tenants
-- A deleted job leaves traces that its script cannot reach: descendants, messages, its outcome in its parent, its
-- errors in incidents. So it leaves a mark, and names the places to clear of whatever is marked: see erase_places.lua.
-- A mark names a job, or is the digest of a tag that is being erased. Its score is the time up to which it applies.
local MARKS, PLACES = base .. 'erased', base .. 'erased:places'

-- The mark of a tenant's job covers only those of its descendants that have the same tenant, or none.
local function scope_of(job)
  return '/' .. (tenant_of(job) and redis.sha1hex(tenant_of(job)) or '')
end

-- A debounced child that others have asked for too is not its family's to delete.
local function marks_covering(job)
  local marks, scope = {}, scope_of(job)
  for _, names in ipairs(job.shared and { { job.id } } or { { job.id, job.parent }, job.line or {}, job.origin or {} }) do
    for _, name in ipairs(names) do
      for _, id in ipairs({ string.match(name, '^(([^-.]*)[^.]*)') }) do -- a finaliser's ID starts with its job's
        marks[#marks + 1], marks[#marks + 2] = id, id .. scope
      end
    end
  end
  return marks
end

local being_deleted

-- It takes a job, or what a message, an outcome or an incident says of one. An erasure of a tag that is over
-- counts only if it lasted past a time that is given.
local function is_erased(job, since)
  if job == being_deleted or not is_in_use(MARKS) then
    return job == being_deleted
  end
  for _, tag in ipairs(job.tags or {}) do
    if tonumber(call('ZSCORE', MARKS, redis.sha1hex(tag)) or 0) > (since or now()) then
      return true
    end
  end
  for _, score in ipairs(call('ZMSCORE', MARKS, unpack(marks_covering(job)))) do
    if score then
      return true
    end
  end
  return false
end

-- A trace is an item, an outcome or a message. It may be out of date, or not say whose its job is. So the mark for a
-- job's traces covers no record, neither the job's nor a descendant's.
local function trace_mark(job)
  return job.id .. '!'
end

local function is_trace_erased(job)
  return is_erased(job) or call('ZSCORE', MARKS, trace_mark(job))
end

local function ask_to_clear(place, since)
  call('ZADD', PLACES, 'LT', int(since or now()), place)
  left_follow_ups = true
end

local function hear_notice(notice)
  for _, mark in ipairs(notice.marks) do
    call('ZADD', MARKS, int(now()), mark)
  end
  exists[MARKS] = 1
  for _, place in ipairs(notice.places) do
    ask_to_clear(place)
  end
end

local function notice_of(job, places)
  return { marks = tenant_of(job) and { job.id .. '/', job.id .. scope_of(job) } or { job.id }, places = places }
end

local function trace_notice_of(job, places)
  return { marks = { trace_mark(job) }, places = places }
end

local function notify(partition, job, notice)
  if partition == tonumber(partition_of(job.id)) then
    return hear_notice(notice)
  end
  post(address_of(partition), { type = 'act', action = go.Cancel, erased = notice }) -- as in doom
end

local function notify_all(job, notice)
  for partition = 0, (call('HGET', base .. 'meta', 'partitions') or 1) - 1 do
    notify(partition, job, notice)
  end
end

-- A parent that has yet to count the child counts it as cancelled.
local function notify_parent(job)
  post(job.parent, {
    type = 'child', child = job.id, state = go.Cancelled, erased = trace_notice_of(job, { 'outboxes', 'parent ' .. job.parent }),
    done = math.max(job.done or 0, job.childDone or 0), failed = (job.failed or 0) + (job.childFailed or 0), noRestart = job.noRestart,
  })
end

-- A cancel or a restart leaves no record of whether there were any.
local function may_have_descendants(job)
  return job.childDone or job.gen or job.stored and (job.s == go.Cancelled or call('EXISTS', progress_key(job, 'children')) == 1)
end

-- Comes first when a job is deleted. It must be purged in the same script.
local function note_deletion(job)
  being_deleted = job
  if may_have_descendants(job) then
    notify_all(job, notice_of(job, { 'jobs', 'outboxes', 'incidents' }))
  elseif job.errors or job.ends or job.recovered or is_running(job.id) then -- a finaliser may have had errors too
    notify(0, job, notice_of(job, { 'incidents' }))
  end
  for number = 1, job.ends or 0 do
    if call('HEXISTS', base .. 'jobs', job.id .. '-' .. number) == 1 then
      ask_to_clear('finaliser ' .. job.id .. '-' .. number)
    end
  end
  if job.parent then
    hear_notice(notice_of(job, { 'outboxes' }))
    notify_parent(job)
    job.parent = nil -- it has been told
  end
  if job.rate then
    ask_to_clear('gate ' .. job.rate)
  end
  if job.stored or job.summary or job.gen then -- it may have rows in a SQL database
    local DAY = 24 * 3600 * 1000
    call('XADD', base .. 'deleted', 'MINID', '~', int(now() - skew() - DAY), '*', 'job', job.id)
    expire(base .. 'deleted', DAY)
  end
end

-- Where a rate limit keeps the starts that it still counts, once the name of its key has been erased.
local function nameless_starts(gate)
  return key_of('starts:', redis.sha1hex(gate))
end

-- Takes erased jobs out of an incident. Returns whether there were any. The cause stays, as long as it is that of
-- another job too.
local function drop_erased_samples(incident, late)
  local kept, owners = {}, incident.owners or {}
  for _, id in ipairs(incident.samples) do
    local owner = owners[id] or {}
    if is_erased({ id = id, tags = owner.tags, parent = owner.parent, line = owner.line }, late and owner.created) then
      owners[id] = nil
    else
      kept[#kept + 1] = id
    end
  end
  if #kept == #incident.samples then
    return false
  end
  incident.samples, incident.error = kept, incident.cause
  return true
end

-- Marks a tag for a time, so that an erasure which has stopped does not take later jobs. Returns whether it was marked.
local function mark_tag(tag, length)
  local was_marked = is_erased({ id = '', tags = { tag } })
  call('ZADD', MARKS, int(now() + length), redis.sha1hex(tag))
  exists[MARKS] = 1
  return was_marked
end
