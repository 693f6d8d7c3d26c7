--use streams records gates followups states actions
-- Applies an action to a job.
run_even_if_full()
local is_new, memo = is_new_call(req.stream, req.seq)
if not is_new then
  return reply{ refusal = memo }
end

local refusal = act(req.id, req.action, req.actor, req.due) or ''
flush()
announce_follow_ups()
remember(req.stream, req.seq, refusal)
return reply{ refusal = refusal }
