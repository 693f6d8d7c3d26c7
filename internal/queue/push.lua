--use streams pushing
-- Enqueues plain jobs that are ready now.
local runs, last_arg = is_new_call(req.stream, req.seq) and req.runs or '', req.jobs.first - 1
for size, priority, index, queue in string.gmatch(runs, go.RunPattern) do
  push(last_arg + 1, last_arg + 2 * size, priority, index, queue)
  last_arg = last_arg + 2 * size
end
