--use records gates followups states tasks
-- Moves tasks on and makes their jobs, in one step. A job for another partition goes as a follow-up, which is
-- applied once.
local function fire(task, firing)
  for _, tick in ipairs(firing.ticks) do
    if tonumber(partition_of(tick.id)) ~= 0 then
      post(tick.id, { type = 'tick', key = firing.key, time = tick.time, job = tick.meta }, tick.payload)
    else
      note_tick(task, tick.time, not create(tick.id, cjson.decode(tick.meta), tick.payload) and tick.id)
    end
  end
  task.through, task.next, task.error = math.max(task.through, firing.through), firing.next, nil
  if firing.error ~= '' then
    task.error, task.failed = firing.error, now()
  end
  after_records(function() revise_task(firing.key, task) end) -- or a failure would pass times that have no job
end

call('HINCRBY', base .. 'meta', 'recurring_rev', 1) -- a full Redis refuses the script here
for _, firing in ipairs(req.firings) do
  local task = load_task(firing.key)
  if task and task.rev == firing.revision then
    fire(task, firing)
  end
end
flush()
announce_follow_ups()
