--use records gates followups states ticks
-- Makes a task's job outside its schedule, once for each request. The job's own idempotency key cannot see to
-- that, since it is what keeps the task's jobs from overlapping.
local request = 'recurring:ran:' .. req.request
local earlier = get_lapsing(request)
if earlier then
  return reply{ id = earlier, duplicate = false }
end

call('HINCRBY', base .. 'meta', 'recurring_runs', 1) -- a full Redis refuses the script here
local twin, merged = create(req.id, cjson.decode(req.meta), req.payload)
if twin and not merged then
  return reply{ id = twin, duplicate = true }
end

local id = twin or req.id
local task = load_task(req.key)
if task then
  note_tick(task, req.time, id)
  after_records(function() save_task(req.key, task) end)
elseif tonumber(partition_of(id)) ~= 0 then
  post(address_of(0), { type = 'ticked', key = req.key, time = req.time, id = id })
end
after_records(function() set_lapsing(request, id, req.remember) end)
flush()
announce_follow_ups()
return reply{ id = id, duplicate = false }
