--use records gates followups states joins actions ticks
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
  elseif job then
    message.result = result
    hear_children(job, { message })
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
