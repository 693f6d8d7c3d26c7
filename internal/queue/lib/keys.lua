--use lapsing
-- Unique keys and idempotency keys.

-- Returns the job that makes this one a duplicate. A key that is held only until its job starts is
-- judged here rather than freed by the claim, so that claims need not look inside jobs.
local function unique_holder(job)
  local id = job.unique and call('HGET', base .. 'unique', job.unique)
  local holder = id and id ~= job.id and load_job(id)
  if not holder or holder.ended or holder.untilStart and (holder.runs or is_running(id)) then
    return nil
  end
  return holder
end

-- A key with no end and no job is what a script that failed halfway has left.
local function once_holder(key)
  local id = get_lapsing('once:' .. key)
  -- A user of the first release may lack the permission, and then the key stays.
  if id and not load_job(id) and redis.pcall('PTTL', key_of('once:', key)) == -1 then
    call('DEL', key_of('once:', key))
    return nil
  end
  return id
end

-- Reports whether the twin that this job replaced is still running or, if they are debounced, has yet to end.
local function follows_twin(job)
  if job.follows and job.debounce then
    local twin = load_job(job.follows)
    return twin and not twin.ended
  end
  return job.follows and is_running(job.follows)
end

-- Returns the debounced job that waits for this one to end.
local function successor_of(job)
  local holder = job.debounce and unique_holder(job)
  return holder and holder.follows == job.id and holder
end

-- Once it has been forgotten, an idempotency key may belong to a newer job.
local function owns_once(job)
  return job.once and (get_lapsing('once:' .. job.once) or job.id) == job.id
end

local function hold_keys(job)
  if job.unique and not (job.untilStart and job.runs or successor_of(job)) then
    call('HSET', base .. 'unique', job.unique, job.id)
  end
  if owns_once(job) then
    call('SET', key_of('once:', job.once), job.id)
  end
end

local function free_keys(job)
  if job.unique and call('HGET', base .. 'unique', job.unique) == job.id then
    call('HDEL', base .. 'unique', job.unique)
    if follows_twin(job) then
      call('HSET', base .. 'unique', job.unique, job.follows)
    end
  end
  if owns_once(job) then
    set_lapsing('once:' .. job.once, job.id, job.onceFor)
  end
end
