--use records gates followups states walks
-- Holds or releases a slice of a tenant's jobs.
run_even_if_full()
walk(walk_name(req.tenant))
announce_follow_ups()
return reply{ more = call('HEXISTS', WALKS, walk_name(req.tenant)) == 1 }
