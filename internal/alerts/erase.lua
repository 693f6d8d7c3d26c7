--use lapsing
-- Replaces events of the history, and monitors' states that are still as they were read. It ends those monitors'
-- turns, so that none saves what it has read before.
local history, replaced = base .. 'alerts:history', true
run_even_if_full()
for _, state in ipairs(req.states) do
  local key = key_of('alerts:state:', state.monitor)
  if call('GET', key) == state.before then
    call('SET', key, state.after)
    delete_lapsing('alerts:turn:' .. state.monitor)
  else
    replaced = false
  end
end
for _, event in ipairs(req.events) do
  if call('LINSERT', history, 'BEFORE', event.before, event.after) > 0 then
    call('LREM', history, 1, event.before)
  end
end
return reply{ replaced = replaced }
