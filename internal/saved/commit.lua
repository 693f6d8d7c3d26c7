--use messages pushing
-- Writes the progress of each of some jobs, all or nothing, if its claim stands.
local ITEM_OVERHEAD = 150 -- what Redis spends on a child's item, beside its arguments

-- These are of the commit that is being written.
local job, record
local spawned, pushed = {}, {} -- by child: its message, or its index

local function list_children(step, first, last, stride)
  local entries, counts = {}, '0 0 ' .. step
  for i = first, last, stride do
    entries[#entries + 1], entries[#entries + 2] = ARGV[i], counts
  end
  variadic('HSET', progress_key(job, 'children'), entries)
end

local function count_item(payload_size)
  job.joinedBytes = (job.joinedBytes or 0) + ITEM_OVERHEAD + math.min(payload_size, go.MaxItemArgs)
end

local function spawn(step, children)
  list_children(step, children.first, children.last, 3)
  for i = children.first, children.last, 3 do
    local id, meta = ARGV[i], ARGV[i + 1]
    if string.find(meta, '"noRestart":true', 1, true) then
      job.noRestart = true -- a restart of the parent would run this child twice
    end
    spawned[id] = post(id, { type = go.SpawnMessage, job = meta }, ARGV[i + 2])
    count_item(#ARGV[i + 2])
  end
end

local function push_children(step, children)
  list_children(step, children.first + 1, children.last, 2)
  local last_arg = children.first
  for size, priority, index, queue in string.gmatch(ARGV[last_arg], go.RunPattern) do
    for i = last_arg + 1, last_arg + 2 * size, 2 do
      pushed[ARGV[i]] = index
      count_item(#ARGV[i + 1] - string.find(ARGV[i + 1], '\n', 1, true))
    end
    push(last_arg + 1, last_arg + 2 * size, priority, index, queue)
    last_arg = last_arg + 2 * size
  end
end

-- A child that is left is no longer counted, and cascades reach it as they do a dead one.
local function leave(step, id)
  local children = progress_key(job, 'children')
  local counts = call('HGET', children, id)
  if counts then
    call('HSET', report_key(job, 'unfinished:' .. step), id, counts)
    call('HSET', report_key(job, 'dead-children'), id, '')
    local action = string.match(call('HGET', base .. 'cascades', children) or '', '^%a+')
    if action then -- that cascade may have passed the other list
      post(id, { type = 'act', action = action })
    end
    call('HDEL', children, id)
  end
end

local function apply(write)
  if write.command == go.Spawn then
    return spawn(write.name, write.values)
  elseif write.command == go.PushChildren then
    return push_children(write.name, write.values)
  elseif write.command == go.CancelChildren then
    for i = write.values.first, write.values.last do
      post(ARGV[i], { type = 'act', action = go.Cancel })
    end
    return
  elseif write.command == go.LeaveChildren then
    for i = write.values.first, write.values.last do
      leave(write.name, ARGV[i])
    end
    return
  end
  local key = progress_key(job, write.name)
  if write.command == 'UNLINK' then
    return call('UNLINK', key)
  end
  if write.registry ~= '' then
    call('SADD', progress_key(job, write.registry), key)
  end
  variadic(write.command, key, ARGV, write.values.first, write.values.last)
end

-- Sending the commit again completes it. If its worker does not live to do so, no other run may go on from here.
local writing -- the ID of the job, from its first write until its record has followed
local function mark_torn()
  if not writing then
    return
  end
  for id, message in pairs(spawned) do
    call('XDEL', outbox_for(id), message)
  end
  for id, index in pairs(pushed) do
    call('HDEL', base .. 'jobs', id)
    redis.pcall('ZREM', key_of('index:', index), id) -- that key may be what failed
  end
  local fields, payload = split_record(record)
  local unchanged = cjson.decode(fields)
  unchanged.torn, unchanged.stored = true, true
  call('HSET', base .. 'jobs', writing, cjson.encode(unchanged) .. '\n' .. payload)
end

local function write_all(commit)
  writing = commit.id
  for _, write in ipairs(commit.writes) do
    apply(write)
  end
  job.torn = nil
  job.claim, job.commits, job.stored = commit.claim, commit.seq, true
  job.done, job.failed = commit.done ~= 0 and commit.done or nil, commit.failed ~= 0 and commit.failed or nil -- each number costs a microsecond
  if commit.advanced then
    note_progress(job)
  end
  if job.parent and now() >= (job.told or 0) + 1000 then
    job.told = now()
    tell_parent(job)
  end
end

-- Returns what is asked of the job's worker.
local function take(commit, entry)
  local holder, stop = split_claim(entry)
  if holder ~= commit.claim then
    return go.Lost
  end
  -- Its worker has read the record, and no index changes, so this does without the cost of the records library.
  local fields, payload = split_record(record)
  local decoded
  decoded, job = pcall(cjson.decode, fields)
  if not decoded or type(job) ~= 'table' then
    return go.Lost -- it is set aside when it is handed back
  end
  local last = job.claim == commit.claim and job.commits or 0
  if commit.seq > last + 1 then
    return go.Lost -- Redis lost earlier commits, and this one would cover for them
  elseif commit.seq > last then
    job.id = commit.id
    write_all(commit)
    job.id = nil
  end
  -- A repeat writes too, so that a WAIT after it covers the first copy.
  call('HSET', base .. 'jobs', commit.id, cjson.encode(job) .. '\n' .. payload)
  writing, spawned, pushed = nil, next(spawned) and {} or spawned, next(pushed) and {} or pushed
  return stop
end

run_even_if_full()
on_failure(mark_torn)
local ids, requests = {}, {}
for i, commit in ipairs(req.commits) do
  ids[i] = commit.id
end
local entries, records = call('HMGET', base .. 'running', unpack(ids)), call('HMGET', base .. 'jobs', unpack(ids))
for i, commit in ipairs(req.commits) do
  record = records[i] or ''
  requests[i] = take(commit, entries[i])
end
return reply{ requests = requests, follow_ups = left_follow_ups }
