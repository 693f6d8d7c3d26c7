--use job_names completions damage
-- Jobs are read once, changed in memory and written by flush, which needs one variadic command
-- for each index however many jobs moved.
local loaded, payloads, filed = {}, {}, {} -- by ID: fields, opaque payload, the index it is in
local changed, scores, completions = {}, {}, {}
local obeyed = {} -- IDs whose claim, with its stop request, must last until the record is written
local unblocked = {} -- by lane: the score and ID of each job that got a slot without being read

local EXITS = go.Exits

local function state_of(job)
  return job.s or go.Ready
end

-- Suspects wait, when they are ready, in a lane of their own.
local function ready_lane(job)
  return job.q .. '\t' .. job.k .. ((job.streak or 0) >= go.SuspectStreak and '\tsuspect' or '')
end

local function ready_index(job)
  return go.Ready .. '\t' .. ready_lane(job)
end

local function index_of(job)
  return job.s and job.s .. '\t' .. job.q .. '\t' .. job.k or ready_index(job)
end

local set_aside -- defined with the other changes of state, in the scripts that make any

local last_whole -- jobs that were enqueued together mostly have the same fields
local function parse(id, record, damaged)
  local fields, payload = split_record(record)
  local decoded, job = pcall(cjson.decode, fields)
  if damaged or not (payload and decoded and (fields == last_whole or is_whole(job))) then
    job, payload = salvage(id, fields), payload or '\n' .. cjson.encode(record)
  else
    last_whole = fields
  end
  job.id = id
  -- Passing a slot on does not rewrite the record, which would double its cost.
  if job.s == go.Blocked and call('SISMEMBER', key_of('holders:', job.gate), id) == 1 then
    job.s, job.slot = nil, true
  end
  loaded[id], payloads[id], filed[id] = job, payload, index_of(job)
  if job.damaged and not job.ended and set_aside then
    set_aside(job)
  end
  return job
end

local function load_job(id)
  if loaded[id] == nil then
    local record = call('HGET', base .. 'jobs', id)
    return record and parse(id, record)
  end
  return loaded[id]
end

local function load_jobs(ids)
  local jobs = {}
  if #ids > 0 then
    for i, record in ipairs(call('HMGET', base .. 'jobs', unpack(ids))) do
      if record and loaded[ids[i]] == nil then
        parse(ids[i], record)
      end
      jobs[#jobs + 1] = loaded[ids[i]] or nil
    end
  end
  return jobs
end

local function payload_of(job)
  local payload = job.large and call('HGET', base .. 'payloads', job.id) or payloads[job.id]
  weigh(#payload)
  return payload
end

local function touch(job)
  changed[job.id] = job
end

local function move(job, state, score)
  job.s, job.held = state ~= go.Ready and state or nil, nil
  changed[job.id], scores[job.id] = job, score
end

local function forget(job)
  changed[job.id], loaded[job.id] = job, false
end

local function append(lists, key, ...)
  local list = lists[key] or {}
  lists[key] = list
  list[#list + 1], list[#list + 2] = ...
end

local function refresh_head(index)
  local state, queue = string.match(index, '^([^\t]+)\t([^\t]+)')
  local heads = state == go.Ready and ready_heads(queue) or heads_of(EXITS[state])
  local score = call('ZRANGE', key_of('index:', index), '0', '0', 'WITHSCORES')[2]
  if not score then
    call('ZREM', heads, index)
    if state == go.Ready and call('EXISTS', heads) == 0 then
      call('SREM', base .. 'queues', queue)
    end
  elseif EXITS[state] == go.WhenDue then
    local soonest = call('ZRANGE', heads, '0', '0', 'WITHSCORES')[2]
    call('ZADD', heads, score, index)
    if not soonest or tonumber(score) < tonumber(soonest) then
      signal(go.SignalDue)
    end
  elseif call('ZADD', heads, score, index) == 1 and state == go.Ready then
    announce(queue, index)
  end
end

-- Returns an index's jobs up to a score. It drops the entries that a damaged record has left behind.
local function jobs_due(index, score, count)
  local ids = call('ZRANGEBYSCORE', key_of('index:', index), '-inf', score, 'LIMIT', 0, count)
  load_jobs(ids)
  local jobs, strays = {}, {}
  for _, id in ipairs(ids) do
    if loaded[id] and index_of(loaded[id]) == index then
      jobs[#jobs + 1] = loaded[id]
    else
      strays[#strays + 1] = id
    end
  end
  variadic('ZREM', key_of('index:', index), strays)
  if #jobs == 0 then
    refresh_head(index)
  end
  return jobs
end

local function refile(removed, added)
  for index, ids in pairs(removed) do
    variadic('ZREM', key_of('index:', index), ids)
    added[index] = added[index] or {}
  end
  for index, members in pairs(added) do
    variadic('ZADD', key_of('index:', index), members)
    refresh_head(index)
  end
end

local function flush_unblocked()
  for lane, members in pairs(unblocked) do
    local ids = {}
    for i = 1, #members / 2 do
      ids[i] = members[2 * i]
    end
    refile({ [go.Blocked .. '\t' .. string.match(lane, '^[^\t]+\t[^\t]+')] = ids }, { [go.Ready .. '\t' .. lane] = members })
    unblocked[lane] = nil
  end
end

-- Puts off a step that would do harm if the script failed before it had written the records. The step may run twice.
local later_steps = {}
local function after_records(step)
  later_steps[#later_steps + 1] = step
end

local function take_later_steps()
  if later_steps[1] then
    for _, step in ipairs(later_steps) do
      on_failure(step)
    end
    for _, step in ipairs(later_steps) do
      step()
    end
    later_steps = {}
  end
end

local function flush()
  flush_unblocked() -- first, since one of them may have moved on since
  if not next(changed) then
    return take_later_steps()
  end
  local records, gone, removed, added = {}, {}, {}, {}
  for id, job in pairs(changed) do
    if filed[id] and (scores[id] or not loaded[id]) then
      append(removed, filed[id], id)
    end
    if loaded[id] then
      if scores[id] then
        filed[id] = index_of(job)
        append(added, filed[id], scores[id], id)
      end
      job.id = nil
      records[#records + 1], records[#records + 2] = id, cjson.encode(job) .. '\n' .. payloads[id]
      job.id = id
    else
      gone[#gone + 1] = id
    end
  end
  changed, scores = {}, {}
  variadic('HSET', base .. 'jobs', records)
  note_completions(completions)
  variadic('HDEL', base .. 'jobs', gone)
  take_later_steps()
  variadic('HDEL', base .. 'running', obeyed)
  completions, obeyed = {}, {}
  refile(removed, added)
end

local published = {}
local function published_rules(kind)
  if published[kind] == nil then
    local decoded, rules = pcall(cjson.decode, call('HGET', base .. 'kinds', kind) or 'false')
    published[kind] = decoded and type(rules) == 'table' and rules
  end
  return published[kind]
end

-- A kind's published rules win. Until a worker has published them, a job carries its own.
local function rules_of(job)
  return published_rules(job.k) or job.rules or {}
end

local function log_event(job, event)
  if job.by and not job.logged then
    call('RPUSH', job_key(job, 'events'), cjson.encode({ at = job.ended, what = go.EndCompleted, by = job.by, ran = job.ran }))
  end
  event.at = now()
  job.logged, job.by = true, nil
  touch(job)
  call('RPUSH', job_key(job, 'events'), cjson.encode(event))
  call('LTRIM', job_key(job, 'events'), -100, -1)
end
