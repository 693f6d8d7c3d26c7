--use streams records gates followups states
-- Pauses or resumes a tenant. A walk then brings its jobs into line.
run_even_if_full()
if is_new_call(req.stream, req.seq) then
  start_walk(walk_name(req.tenant))
  call(req.paused and 'SADD' or 'SREM', PAUSED_TENANTS, req.tenant)
end
