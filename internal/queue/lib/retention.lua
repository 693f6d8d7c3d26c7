-- What the sweep removes once its time has come. Each function does one slice, and returns whether more is left.

-- Removes a job that has ended. Whoever waits for it can still learn that it completed a moment ago.
local function retire(job)
  purge(job, job.s == go.Completed and now() < job.ended + COMPLETION_AGE)
end

local function expire_jobs()
  local room = go.Slice / 2
  for _, index in ipairs(due_members(heads_of(go.ByExpiry), now(), room / 4)) do
    for _, job in ipairs(room > 0 and jobs_due(index, int(now()), room) or {}) do
      room = room - 1
      retire(job)
    end
  end
  return room < go.Slice / 2
end

-- Also returns the jobs that it removed.
local function trim_dead(age, count)
  local heads, excess = call('ZRANGE', heads_of(go.ByTrim), 0, 1, 'WITHSCORES'), -count
  if heads[1] and call('HLEN', base .. 'jobs') > count then
    for _, index in ipairs(call('ZRANGE', heads_of(go.ByTrim), 0, -1)) do
      excess = excess + call('ZCARD', key_of('index:', index))
    end
  end
  local jobs, trimmed = {}, {}
  if excess > 0 then
    jobs = jobs_due(heads[1], heads[4] or '+inf', math.min(excess, go.Slice / 2))
  elseif heads[1] then
    jobs = jobs_due(heads[1], int(now() - age), go.Slice / 2)
  end
  for i, job in ipairs(jobs) do
    trimmed[i] = { id = job.id, queue = job.q, kind = job.k, detail = job.error or '' }
    purge(job)
    call('HINCRBY', base .. 'meta', 'dead_trimmed', 1)
  end
  return #jobs > 0, trimmed
end

-- Also returns how many jobs went before their time. An entry outlives a job that the first release removed.
local function trim_disposable(limit)
  local excess, removed = (call('HGET', base .. 'meta', 'disposable_bytes') or 0) - limit, 0
  local entries = call('XRANGE', DISPOSABLE, '-', '+', 'COUNT', excess > 0 and go.Slice / 2 or 1)
  if not entries[1] and call('DEL', DISPOSABLE) == 1 then
    call('HDEL', base .. 'meta', 'disposable_bytes') -- a script that failed may have left some
  end
  for _, entry in ipairs(entries) do
    local id, ended, bytes = read_disposable(entry)
    if excess <= 0 and ended > now() - REPORT_RETENTION then
      return false, removed
    end
    drop_disposable(entry)
    local job = excess > 0 and load_job(id)
    if job and job.s == go.Completed and job.entry == entry[1] then
      removed, job.entry = removed + 1, nil
      retire(job)
    end
    excess = excess - bytes
  end
  return #entries > 0, removed
end

local function trim_completions()
  local KEPT, SET_SIZE, SET_AGE = 1000000, 50000, 30000
  local sets = call('ZRANGE', COMPLETIONS, 0, -1, 'WITHSCORES')
  if #sets == 0 then
    return false
  end
  local newest = call('SCARD', sets[#sets - 1])
  if newest >= SET_SIZE or newest > 0 and now() - sets[#sets] >= SET_AGE then
    open_completions()
  end
  local later = 0
  for i = 3, #sets, 2 do
    later = later + call('SCARD', sets[i])
  end
  -- A set was last added to before the next was opened.
  if #sets == 2 and newest == 0 or #sets > 2 and (later >= KEPT or now() - sets[4] >= COMPLETION_AGE) then
    call('UNLINK', sets[1])
    call('ZREM', COMPLETIONS, sets[1])
    return true
  end
  return false
end

-- The ID of a duplicate from a SQL outbox leads to its twin for as long as that is known.
local function forget_twins()
  local ids = due_members(base .. 'twins:due', now(), go.Slice / 4)
  for _, id in ipairs(ids) do
    local twin = call('HGET', base .. 'twins', id) or ''
    if call('HEXISTS', base .. 'jobs', twin) == 1 or find_completion(twin) then
      call('ZADD', base .. 'twins:due', int(now() + COMPLETION_AGE), id)
    else
      call('HDEL', base .. 'twins', id)
      call('ZREM', base .. 'twins:due', id)
    end
  end
  return #ids == go.Slice / 4
end

local function forget_doomed()
  local ancestors = due_members(base .. 'doomed', now() - 24 * 3600 * 1000, go.Slice)
  variadic('ZREM', base .. 'doomed', ancestors)
  return #ancestors == go.Slice
end

local function forget_idle_queues()
  local forgotten = 0
  for _, queue in ipairs(call('SRANDMEMBER', base .. 'queues', go.Slice / 4)) do
    if call('EXISTS', ready_heads(queue)) == 0 then
      forgotten = forgotten + call('SREM', base .. 'queues', queue)
    end
  end
  return forgotten > go.Slice / 20
end

local function empty_trash()
  local registries = call('SRANDMEMBER', base .. 'trash', 10)
  for _, registry in ipairs(registries) do
    local keys = call('SPOP', registry, go.Slice / 2)
    if #keys > 0 then
      call('UNLINK', unpack(keys))
    end
    if #keys < go.Slice / 2 then
      call('SREM', base .. 'trash', registry)
    end
  end
  return #registries > 0
end

-- These read no job. They go by one name, since the sweep is near Lua's limit of 200.
local function tidy_keys()
  local more = false
  for _, task in ipairs({
    empty_trash, trim_completions, expire_keys, forget_idle_streams, forget_twins, forget_doomed, forget_idle_queues,
  }) do
    more = task() or more
  end
  return more
end
