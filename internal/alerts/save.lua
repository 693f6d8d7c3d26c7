--use lapsing history
-- Stores a monitor's state and its events, if the token still has its turn.
local state, monitors = key_of('alerts:state:', req.name), base .. 'alerts:monitors'
run_even_if_full()
if get_lapsing(req.key) ~= req.token then
  return reply{ saved = false }
end

call('SET', state, req.state)
call('ZADD', monitors, int(now()), req.name)
call('ZREMRANGEBYSCORE', monitors, '-inf', int(now() - req.retention))
add_events(req.events, req.retention)
expire(state, req.retention)
expire(monitors, req.retention)
return reply{ saved = true }
