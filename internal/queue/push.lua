--use streams names
-- Enqueues plain jobs that are ready now, without looking inside them.
if not is_new_call(req.stream, req.seq) then
  return reply{}
end

-- ZADD wants a score before each ID. The argument in that place is no longer needed, so nothing is copied.
local function score_by_arrival(run)
  local score = rank(run.priority, now())
  for i = run.jobs.first - 1, run.jobs.last - 2, 2 do
    ARGV[i] = score
  end
end

local function score_by_turn(run)
--use turns
  local count, since = (run.jobs.last - run.jobs.first + 1) / 2, queue_reached(run.queue, run.index, run.priority)
  local from, step, last = take_turns(run.queue, since, nil, run.priority, 1, count)
  for i = 1, count do
    ARGV[run.jobs.first + 2 * i - 3] = int(math.min(from + i * step, last))
  end
end

for _, run in ipairs(req.runs) do
  local first, last = run.jobs.first, run.jobs.last
  variadic('HSET', base .. 'jobs', ARGV, first, last)
  if call('ZSCORE', base .. 'fair', run.queue) then
    score_by_turn(run)
  else
    score_by_arrival(run)
  end
  variadic('ZADD', base .. 'index:' .. run.index, ARGV, first - 1, last - 1)
  if call('ZADD', ready_heads(run.queue), 'LT', ARGV[first - 1], run.index) == 1 then
    announce(run.queue, run.index)
  end
end
