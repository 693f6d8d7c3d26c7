--use tasks
-- Lends out tasks that are due. The loan only keeps workers from doing the same sums: it is the
-- revision that keeps a time from firing twice.
local LOAN = 2000

run_even_if_full()
local tasks = read_tasks(due_members(TASKS_DUE, now(), go.Slice / 4))
for _, task in ipairs(tasks) do
  call('ZADD', TASKS_DUE, int(now() + LOAN), task.key)
end
-- The first release removes a task and leaves its key here, which may name a tenant.
local behind = call('ZRANDMEMBER', TASKS_BEHIND)
if behind and not load_task(behind) then
  call('ZREM', TASKS_BEHIND, behind)
end
local soonest = call('ZRANGE', TASKS_DUE, 0, 0, 'WITHSCORES')[2]
return reply{ now = now(), watched = watched_since(), soonest = tonumber(soonest) or 0, tasks = tasks }
