local function add_events(events, retention)
  local history = base .. 'alerts:history'
  for _, event in ipairs(events) do
    call('LREM', history, 0, event) -- the script may arrive twice
    call('LPUSH', history, event)
  end
  call('LTRIM', history, 0, 199)
  expire(history, retention)
end
