--use records gates followups states actions ticks
-- Applies the follow-ups from an outbox. This partition keeps the position, so each is applied once, and again
-- only if a failover undid it.
local position = req.after
run_even_if_full()
if (call('HGET', base .. 'inbox', req.source) or go.FirstPosition) ~= position then
  return reply{ position = '' }
end

-- Each returns nothing, or true if its message must come again.
local RECEIVE = {}

RECEIVE[go.SpawnMessage] = function(message, payload)
  local job = cjson.decode(message.job)
  if lost_pin(job) then
    return true
  elseif create_offered(message.to, job, payload) then
    tell_parent(job, go.Cancelled)
  elseif job.noRestart then
    tell_parent(job)
  end
end

function RECEIVE.tick(message, payload)
  local job = cjson.decode(message.job)
  local made = not create_offered(message.to, job, payload)
  post(address_of(0), { type = 'ticked', tags = job.tags, key = message.key, time = message.time, id = made and message.to or nil })
end

function RECEIVE.ticked(message)
  local task = load_task(message.key)
  if task then
    note_tick(task, message.time, message.id)
    save_task(message.key, task)
  end
end

function RECEIVE.act(message)
  if message.doomed then
    note_doomed(message.doomed)
  elseif APPLY[message.action] then
    obey_parent(message.to, message.action)
  end
end

function RECEIVE.child(message, result)
  local job = load_job(message.to)
  if job and message.erased and is_erased(job) then -- it must not carry on without its child
    apply(job, go.Delete, 'an erasure')
    return
  end
  if job and message.noRestart and not job.noRestart then -- also from a child that was retried after it was counted
    job.noRestart = true
    touch(job)
    tell_parent(job)
  end
  local children = job and not (job.ended and job.s ~= go.Dead) and progress_key(job, 'children')
  local known = children and call('HGET', children, message.child)
  if not known then
    return
  end
  local done, failed, step = string.match(known, '^(%S+) (%S+) (.*)$')
  job.childDone = (job.childDone or 0) + message.done - done
  job.childFailed = (job.childFailed or 0) + message.failed - failed
  job.heard = now()
  touch(job)
  if not message.state then
    call('HSET', children, message.child, int(message.done) .. ' ' .. int(message.failed) .. ' ' .. step)
    if job.parent then
      tell_parent(job)
    end
    return
  end
  call('HINCRBY', report_key(job, 'joined:' .. step), message.state, 1)
  call('HDEL', children, message.child)
  local tags = message.debounced and message.tags -- for an erasure, since a merge may have replaced those in its item
  local outcome = cjson.encode({ id = message.child, state = message.state, error = message.error, tags = tags }) .. '\n' .. result
  call('RPUSH', report_key(job, 'outcomes:' .. step), outcome)
  job.joinedBytes = (job.joinedBytes or 0) + #outcome
  if message.state == go.Dead or message.deadBelow then
    call('HSET', report_key(job, 'dead-children'), message.child, '')
    -- A cascade may pass both lists while the child moves from one to the other.
    local action = job.s == go.Paused and go.Pause or string.match(call('HGET', base .. 'cascades', children) or '', '^%a+')
    if action then
      post(message.child, { type = 'act', action = action })
    end
  end
  if job.s == go.Waiting and call('HLEN', children) <= job.awaits then
    make_ready(job, now(), true)
  end
end

for _, entry in ipairs(req.entries) do
  local decoded, message = pcall(cjson.decode, entry.message)
  local receive = decoded and type(message) == 'table' and RECEIVE[message.type]
  if receive and message.erased then
    hear_notice(message.erased)
  end
  if overloaded() or receive and receive(message, entry.payload) then
    break
  end
  position = entry.position
end
after_records(function() call('HSET', base .. 'inbox', req.source, position) end)
flush()
return reply{ position = position }
