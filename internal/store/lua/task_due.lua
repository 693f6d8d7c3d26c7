--use tasks
-- Lends out tasks that are due. The loan only keeps workers from doing the same sums: it is the
-- revision that keeps a time from firing twice.
local LOAN = 2000

run_even_if_full()
local tasks = read_tasks(call('ZRANGEBYSCORE', TASKS_DUE, '-inf', int(now()), 'LIMIT', 0, SLICE / 4))
for _, task in ipairs(tasks) do
  call('ZADD', TASKS_DUE, int(now() + LOAN), task[1])
end
local soonest = call('ZRANGE', TASKS_DUE, 0, 0, 'WITHSCORES')[2]
return { now(), watched_since(), tonumber(soonest) or 0, tasks }
