-- A debounce key is a unique key, held by the newest job that has it. Until that job starts, each enqueue is merged
-- into it. After that the next one becomes its successor, which waits for it to end. So a key has at most two jobs.

-- The heir does the work that the job was enqueued for, so only a family that asked for both may cancel it.
local function stand_in(heir, job)
  if heir.parent and (job.shared or job.parent ~= heir.parent) then
    heir.shared, heir.line = true, { heir.id } -- nor are its children and finalisers that family's
  end
end

-- A job that failed with no progress is not retried ahead of one with later arguments.
local function gives_way(job)
  return job.s == go.Retrying and not job.stored
end

local function give_way(job, heir)
  stand_in(heir, job)
  give_up_turn(job)
  log_event(job, { what = go.Cancel, by = 'job ' .. heir.id .. ', which has later arguments' })
  finish(job, go.Cancelled)
end

local function copy_into(twin, job, payload)
  unlist_tags(twin)
  for _, field in ipairs(go.MergedFields) do
    twin[field] = job[field]
  end
  list_tags(twin)
  store_payload(twin, payload)
  stand_in(twin, job)
  touch(twin)
end

local function merge_into(twin, job, payload)
  local due = math.min(job.due, twin.latest)
  local moves = due > now() or ready_lane(twin) ~= ready_lane(job) or twin.p ~= job.p or twin.rate ~= job.rate
  if moves then
    give_up_turn(twin)
    leave_gate(twin) -- under its present lane and rate key
  end
  copy_into(twin, job, payload)
  if job.once then
    set_lapsing('once:' .. job.once, twin.id, math.max(twin.latest - now(), 0) + job.onceFor)
  end
  if twin.s == go.Paused and not twin.held or twin.s == go.Waiting then
    twin.due = due
    move(twin, twin.s, int(now()))
  elseif moves then
    schedule(twin, due)
  end
end

-- Returns the twin that a new job was merged into. Without one, the job is to be created.
local function debounce(job, payload)
  -- Only now, since the last release would drop a job for its unique key, and the arguments with it.
  job.unique, job.latest = job.debounce, now() + job.longest
  local twin = unique_holder(job)
  if not twin then
    return nil
  end
  local started = twin.runs or is_running(twin.id)
  if not started and not is_doomed(twin, job) then
    merge_into(twin, job, payload)
    return twin
  elseif not started or gives_way(twin) then
    give_way(twin, job)
    twin = unique_holder(job) -- the one that it followed, if any
  end
  job.follows = twin and twin.id
end
