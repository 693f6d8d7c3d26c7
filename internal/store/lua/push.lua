-- Enqueues plain jobs that are ready now, without looking inside them. After the stream and
-- sequence number come runs of one lane: queue, index, priority, count, then each ID and record.
local order = sequence(ARGV[2], ARGV[3])
local at = 4
while order and order ~= 'repeat' and at < #ARGV do
  local queue, index, score = ARGV[at], ARGV[at + 1], rank(ARGV[at + 2], now())
  local first, last = at + 4, at + 3 + 2 * ARGV[at + 3]
  variadic('HSET', base .. 'jobs', ARGV, first, last)
  for i = first - 1, last - 2, 2 do
    ARGV[i] = score -- what stood before each ID is spent
  end
  variadic('ZADD', base .. 'index:' .. index, ARGV, first - 1, last - 1)
  if call('ZADD', base .. 'heads:ready:' .. queue, 'LT', score, index) == 1 then
    announce(queue, index)
  end
  at = last + 1
end
return ''
