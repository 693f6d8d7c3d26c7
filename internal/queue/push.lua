--use streams names
-- Enqueues plain jobs that are ready now, without looking inside them. It makes no table and few functions, since
-- for one job each costs as much as a command.
local runs, last = is_new_call(req.stream, req.seq) and req.runs or '', req.jobs.first - 1
for count, priority, index, queue in string.gmatch(runs, '(%d+) (%S+) (%a+\t([^\t]+)[^\n]+)') do
  local first = last + 1
  last = last + 2 * count
  variadic('HSET', base .. 'jobs', ARGV, first, last)
  -- ZADD wants a score before each ID. The argument in that place is no longer needed, so nothing is copied.
  if call('ZSCORE', base .. 'fair', queue) then
--use turns
    local from, step, last_turn = take_turns(queue, queue_reached(queue, index, priority), nil, priority, 1, count)
    for i = 1, tonumber(count) do
      ARGV[first + 2 * i - 3] = int(math.min(from + i * step, last_turn))
    end
  else
    local score = rank(priority, now())
    for i = first - 1, last - 2, 2 do
      ARGV[i] = score
    end
  end
  variadic('ZADD', base .. 'index:' .. index, ARGV, first - 1, last - 1)
  if call('ZADD', ready_heads(queue), 'LT', ARGV[first - 1], index) == 1 then
    announce(queue, index)
  end
end
