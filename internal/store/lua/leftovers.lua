-- Lends out the leftovers that are due. One that is not reported as swept comes due again.
run_even_if_full()
local due = call('ZRANGEBYSCORE', base .. 'leftovers', '-inf', int(now()), 'LIMIT', 0, 10)
for _, leftover in ipairs(due) do
  call('ZADD', base .. 'leftovers', int(now() + ARGV[2]), leftover)
end
return due
