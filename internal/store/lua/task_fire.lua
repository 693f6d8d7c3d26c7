--use records gates followups states tasks
-- Moves tasks on and makes their jobs, in one step. Each firing is given as JSON, followed by its
-- jobs' payloads. A job for another partition goes as a follow-up, which is applied once.
call('HINCRBY', base .. 'meta', 'recurring_rev', 1) -- a full Redis refuses the script here

local at = 2
while at <= #ARGV do
  local firing = cjson.decode(ARGV[at])
  local task, ticks = load_task(firing.key), firing.ticks or {}
  if task and task.rev == firing.rev then
    for i, tick in ipairs(ticks) do
      if string.sub(tick.id, 23, 24) ~= '00' then
        post(tick.id, { type = 'tick', key = firing.key, time = tick.time, job = tick.meta }, ARGV[at + i])
      else
        note_tick(task, tick.time, not create(tick.id, cjson.decode(tick.meta), ARGV[at + i]) and tick.id)
      end
    end
    task.through, task.next = math.max(task.through, firing.through), firing.next
    task.error, task.failed = firing.error, firing.error and now() or task.failed
    revise_task(firing.key, task)
  end
  at = at + 1 + #ticks
end
flush()
if chores == 1 then
  signal('chores')
end
return 0
