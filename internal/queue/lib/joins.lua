-- What a parent makes of its children's messages: see tell_parent.

local function note_dead_child(job, children, child)
  call('HSET', report_key(job, 'dead-children'), child, '')
  -- A cascade may pass both lists while the child moves from one to the other.
  local action = job.s == go.Paused and go.Pause or string.match(call('HGET', base .. 'cascades', children) or '', '^%a+')
  if action then
    post(child, { type = 'act', action = action })
  end
end

-- Counts children of one step that ended in one state.
local function count_ends(job, children, step, messages)
  local ids, outcomes = {}, {}
  for i, message in ipairs(messages) do
    local tags = message.debounced and message.tags -- for an erasure, since a merge may have replaced those in its item
    ids[i] = message.child
    outcomes[i] = cjson.encode({ id = message.child, state = message.state, error = message.error, tags = tags }) .. '\n' .. message.result
    job.joinedBytes = (job.joinedBytes or 0) + #outcomes[i]
  end
  call('HINCRBY', report_key(job, 'joined:' .. step), messages[1].state, #ids)
  variadic('HDEL', children, ids)
  variadic('RPUSH', report_key(job, 'outcomes:' .. step), outcomes)
  for _, message in ipairs(messages) do
    if message.state == go.Dead or message.deadBelow then
      note_dead_child(job, children, message.child)
    end
  end
end

-- Takes one message, or several from different children that have all completed.
local function hear_children(job, messages)
  local ids, ended = {}, {}
  for i, message in ipairs(messages) do
    ids[i] = message.child
    if message.noRestart and not job.noRestart then -- also from a child that was retried after it was counted
      job.noRestart = true
      touch(job)
      tell_parent(job)
    end
  end
  if job.ended and job.s ~= go.Dead then
    return
  end
  local children = progress_key(job, 'children')
  for i, known in ipairs(call('HMGET', children, unpack(ids))) do
    if known then
      local message, done, failed, step = messages[i], string.match(known, '^(%S+) (%S+) (.*)$')
      job.childDone = (job.childDone or 0) + message.done - done
      job.childFailed = (job.childFailed or 0) + message.failed - failed
      job.heard = now()
      touch(job)
      if message.state then
        append(ended, step, message)
      else
        call('HSET', children, message.child, int(message.done) .. ' ' .. int(message.failed) .. ' ' .. step)
        tell_parent(job)
      end
    end
  end
  for step, ends in pairs(ended) do
    count_ends(job, children, step, ends)
  end
  if next(ended) and job.s == go.Waiting and call('HLEN', children) <= job.awaits then
    make_ready(job, now(), true)
  end
end
