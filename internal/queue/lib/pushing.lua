--use names

-- Makes plain jobs of one lane ready, without looking inside them. ARGV has each one's ID and record, and before
-- those an argument that is no longer needed. It makes no table and few functions, since for one job each costs as
-- much as a command.
local function push(first_arg, last_arg, run_priority, run_index, run_queue)
  variadic('HSET', base .. 'jobs', ARGV, first_arg, last_arg)
  -- ZADD wants a score before each ID, so those replace the records, and nothing is copied.
  if call('ZSCORE', base .. 'fair', run_queue) then
    --use turns
    local size = (last_arg - first_arg + 1) / 2
    local reached_turn, last_turn = queue_reached(run_queue, run_index, run_priority), tonumber((select(2, turn_range(run_priority))))
    local start = take_turns(run_queue, run_index, turn_taker(nil, run_priority), reached_turn, size * go.TurnLength)
    for i = 1, size do
      ARGV[first_arg + 2 * i - 3] = int(math.min(start + i * go.TurnLength, last_turn))
    end
  else
    local score = rank(run_priority, now())
    for i = first_arg - 1, last_arg - 2, 2 do
      ARGV[i] = score
    end
  end
  variadic('ZADD', key_of('index:', run_index), ARGV, first_arg - 1, last_arg - 1)
  if call('ZADD', ready_heads(run_queue), 'LT', ARGV[first_arg - 1], run_index) == 1 then
    announce(run_queue, run_index)
  end
end
