--use streams names
-- Enqueues plain jobs that are ready now, without looking inside them.
if not is_new_call(req.stream, req.seq) then
  return reply{}
end

for _, run in ipairs(req.runs) do
  local first, last, score = run.jobs.first, run.jobs.last, rank(run.priority, now())
  variadic('HSET', base .. 'jobs', ARGV, first, last)
  -- ZADD wants a score before each ID. The argument in that place is no longer needed, so nothing is copied.
  for i = first - 1, last - 2, 2 do
    ARGV[i] = score
  end
  variadic('ZADD', base .. 'index:' .. run.index, ARGV, first - 1, last - 1)
  if call('ZADD', ready_heads(run.queue), 'LT', score, run.index) == 1 then
    announce(run.queue, run.index)
  end
end
