-- Lends out the leftovers that are due. One that is not reported as swept comes due again.
run_even_if_full()
for _, leftover in ipairs(due_members(base .. 'leftovers:again', now(), 10)) do
  call('ZADD', base .. 'leftovers', int(now()), leftover)
  call('ZREM', base .. 'leftovers:again', leftover)
end
local due = due_members(base .. 'leftovers', now(), 10)
for _, leftover in ipairs(due) do
  call('ZADD', base .. 'leftovers', int(now() + req.retry), leftover)
end
return reply{ due = due }
