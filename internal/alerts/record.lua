--use history
-- Adds events to the history, and removes the monitor that they came from if one is named.
run_even_if_full()
add_events(req.events, req.retention)
if req.forget ~= '' then
  call('DEL', key_of('alerts:state:', req.forget))
  call('ZREM', base .. 'alerts:monitors', req.forget)
end
