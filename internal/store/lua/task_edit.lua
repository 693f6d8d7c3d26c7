--use tasks
-- Puts, pauses, resumes or removes one task. Replies with whether there was one to act on.
local action, key = ARGV[2], ARGV[3]
if action == 'put' then
  put_task(key, ARGV[4])
  return 1
end

run_even_if_full()
local task = load_task(key)
if not task then
  return 0
elseif action == 'remove' then
  remove_task(key)
elseif action == 'pause' then
  task.paused = true
  revise_task(key, task)
elseif task.paused then
  task.paused, task.through, task.next = nil, math.max(task.through, now()), now()
  revise_task(key, task)
end
return 1
