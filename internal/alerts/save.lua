--use lapsing
-- Stores a monitor's state and its events, if the token still has its turn.
local state, monitors, history = base .. 'alerts:state:' .. req.name, base .. 'alerts:monitors', base .. 'alerts:history'
run_even_if_full()
if get_lapsing(req.key) ~= req.token then
  return reply{ saved = false }
end

call('SET', state, req.state)
call('ZADD', monitors, int(now()), req.name)
call('ZREMRANGEBYSCORE', monitors, '-inf', int(now() - req.retention))
for _, event in ipairs(req.events) do
  call('LREM', history, 0, event) -- this script may arrive twice
  call('LPUSH', history, event)
end
call('LTRIM', history, 0, 199)
for _, key in ipairs({ state, monitors, history }) do
  expire(key, req.retention)
end
return reply{ saved = true }
