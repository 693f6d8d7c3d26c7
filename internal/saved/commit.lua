--use messages
-- Writes a job's progress, all or nothing, if its claim stands.
run_even_if_full()
local holder, stop = claim_on(req.id)
if holder ~= req.claim then
  return reply{ request = go.Lost }
end
-- Its worker has read the record, and no index changes, so this does without the cost of the records library.
local fields, payload = split_record(call('HGET', base .. 'jobs', req.id) or '')
local decoded, job = pcall(cjson.decode, fields)
if not decoded or type(job) ~= 'table' then
  return reply{ request = go.Lost } -- it is set aside when it is handed back
end
job.id = req.id
local last = job.claim == req.claim and job.commits or 0
if req.seq > last + 1 then
  return reply{ request = go.Lost } -- Redis lost earlier commits, and this one would cover for them
end

local ITEM_OVERHEAD = 150 -- what Redis spends on a child's item, beside its arguments
local spawned = {} -- by child: its message
local function spawn(step, children)
  for i = children.first, children.last, 3 do
    local id, meta = ARGV[i], ARGV[i + 1]
    call('HSET', progress_key(job, 'children'), id, '0 0 ' .. step)
    if string.find(meta, '"noRestart":true', 1, true) then
      job.noRestart = true -- a restart of the parent would run this child twice
    end
    spawned[id] = post(id, { type = go.SpawnMessage, job = meta }, ARGV[i + 2])
    job.joinedBytes = (job.joinedBytes or 0) + ITEM_OVERHEAD + math.min(#ARGV[i + 2], go.MaxItemArgs)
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
local function mark_torn()
  for id, message in pairs(spawned) do
    call('XDEL', outbox_for(id), message)
  end
  local unchanged = cjson.decode(fields)
  unchanged.torn, unchanged.stored = true, true
  call('HSET', base .. 'jobs', req.id, cjson.encode(unchanged) .. '\n' .. payload)
end

if req.seq > last then
  on_failure(mark_torn)
  for _, write in ipairs(req.writes) do
    apply(write)
  end
  job.torn = nil
  job.claim, job.commits, job.stored, job.done, job.failed = req.claim, req.seq, true, req.done, req.failed
  if req.advanced then
    job.progressed, job.advanced = true, now()
    job.attempts, job.streak, job.stalls, job.unit = nil, nil, nil, nil
  end
  if job.parent and now() >= (job.told or 0) + 1000 then
    job.told = now()
    tell_parent(job)
  end
end
job.id = nil
-- A repeat writes too, so that a WAIT after it covers the first copy.
call('HSET', base .. 'jobs', req.id, cjson.encode(job) .. '\n' .. payload)
return reply{ request = stop, follow_ups = left_follow_ups }
