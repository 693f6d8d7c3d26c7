-- Lends out the leftovers that are due. One that is not reported as swept comes due again.
run_even_if_full()
local due = due_members(base .. 'leftovers', now(), 10)
for _, leftover in ipairs(due) do
  call('ZADD', base .. 'leftovers', int(now() + req.retry), leftover)
end
return reply{ due = due }
