--use messages
-- Writes a job's progress, all or nothing, if its claim stands. After the fixed arguments come the
-- writes: command, registry, name of the key within the job, count, and that many values.
local id, claim, seq, advanced = ARGV[2], ARGV[3], tonumber(ARGV[4]), ARGV[5] == '1'
local done, failed = tonumber(ARGV[6]), tonumber(ARGV[7])

run_even_if_full()
local holder, stop = split_claim(call('HGET', base .. 'running', id))
if holder ~= claim then
  return { 'lost', 0 }
end
-- Its worker has read the record, and no index changes, so this does without the cost of the records library.
local record = call('HGET', base .. 'jobs', id) or ''
local cut = string.find(record, '\n', 1, true) or 1
local decoded, job = pcall(cjson.decode, string.sub(record, 1, cut - 1))
if not decoded or type(job) ~= 'table' then
  return { 'lost', 0 } -- it is set aside when it is handed back
end
job.id = id
local last = job.claim == claim and job.commits or 0
if seq > last + 1 then
  return { 'lost', 0 } -- Redis lost earlier commits, and this one would cover for them
end

local function spawn(step, first, count)
  for i = first, first + count - 1, 3 do
    call('HSET', progress_key(job, 'children'), ARGV[i], '0 0 ' .. step)
    if string.find(ARGV[i + 1], '"noRestart":true', 1, true) then
      job.noRestart = true -- a restart of the parent would run this child twice
    end
    post(ARGV[i], { type = 'spawn', job = ARGV[i + 1] }, ARGV[i + 2])
  end
end

if seq > last then
  local at = 8
  while at < #ARGV do
    local command, registry, name, count = ARGV[at], ARGV[at + 1], ARGV[at + 2], tonumber(ARGV[at + 3])
    if command == 'SPAWN' then
      spawn(name, at + 4, count)
    elseif command == 'UNLINK' then
      call('UNLINK', progress_key(job, name))
    else
      if registry ~= '' then
        call('SADD', progress_key(job, registry), progress_key(job, name))
      end
      variadic(command, progress_key(job, name), ARGV, at + 4, at + 3 + count)
    end
    at = at + 4 + count
  end
  job.claim, job.commits, job.stored, job.done, job.failed = claim, seq, true, done, failed
  if advanced then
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
call('HSET', base .. 'jobs', id, cjson.encode(job) .. string.sub(record, cut))
return { stop, chores }
