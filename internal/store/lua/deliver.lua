--use records gates followups states actions tasks
-- Applies messages from another partition's outbox, each given with its payload. This partition
-- keeps the position, so a message is applied once, and again only if a failover undid it.
local source, after, through = ARGV[2], ARGV[3], ARGV[4]

run_even_if_full()
if (call('HGET', base .. 'inbox', source) or '0-0') ~= after then
  return 0
end
call('HSET', base .. 'inbox', source, through)

local function report_key(job, name)
  call('SADD', progress_key(job, 'report'), progress_key(job, name))
  return progress_key(job, name)
end

local RECEIVE = {}

function RECEIVE.spawn(message, payload)
  local job = cjson.decode(message.job)
  if create(message.to, job, payload) then
    tell_parent(job, 'cancelled')
  end
end

function RECEIVE.tick(message, payload)
  local made = not create(message.to, cjson.decode(message.job), payload)
  post(IN_FIRST_PARTITION, { type = 'ticked', key = message.key, time = message.time, id = made and message.to or nil })
end

function RECEIVE.ticked(message)
  local task = load_task(message.key)
  if task then
    note_tick(task, message.time, message.id)
    call('HSET', STATES, message.key, cjson.encode(task))
  end
end

function RECEIVE.act(message)
  act(message.to, message.action, 'its parent')
end

function RECEIVE.child(message, result)
  local job = load_job(message.to)
  local children = job and not (job.ended and job.s ~= 'dead') and progress_key(job, 'children')
  local known = children and call('HGET', children, message.child)
  if not known then
    return
  end
  local done, failed, step = string.match(known, '^(%S+) (%S+) (.*)$')
  job.childDone = (job.childDone or 0) + message.done - done
  job.childFailed = (job.childFailed or 0) + message.failed - failed
  touch(job)
  if not message.state then
    call('HSET', children, message.child, int(message.done) .. ' ' .. int(message.failed) .. ' ' .. step)
    if job.parent then
      tell_parent(job)
    end
    return
  end
  call('HDEL', children, message.child)
  call('HINCRBY', report_key(job, 'joined:' .. step), message.state, 1)
  call('RPUSH', report_key(job, 'outcomes:' .. step),
    cjson.encode({ id = message.child, state = message.state, error = message.error }) .. '\n' .. result)
  if job.s == 'waiting' and call('HLEN', children) <= job.awaits then
    make_ready(job, now(), true)
  end
end

for i = 5, #ARGV, 2 do
  local message = cjson.decode(ARGV[i])
  RECEIVE[message.type](message, ARGV[i + 1])
end
flush()
return chores
