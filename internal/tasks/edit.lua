--use tasks
-- Puts, pauses, resumes or removes one task.
local key = req.key
if req.edit == go.PutTask then
  put_task(key, req.definition)
  return reply{ found = true }
end

run_even_if_full()
local task = load_task(key)
if not task then
  return reply{ found = false }
elseif req.edit == go.RemoveTask then
  remove_task(key)
elseif req.edit == go.PauseTask then
  task.paused = true
  revise_task(key, task)
elseif task.paused then
  task.paused, task.through, task.next = nil, math.max(task.through, now()), now()
  revise_task(key, task)
end
return reply{ found = true }
