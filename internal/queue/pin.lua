-- Replaces the pin of an idempotency key, if it is the one expected, and replies with the one that it has now.
if req.even_if_full then
  run_even_if_full()
end
local present = call('HGET', base .. 'pins', req.key) or ''
if present ~= req.expected then
  return reply{ pin = present }
elseif req.pin == '' then
  call('HDEL', base .. 'pins', req.key)
  call('ZREM', base .. 'pins:due', req.key)
else
  call('HSET', base .. 'pins', req.key, req.pin)
  call('ZADD', base .. 'pins:due', int(now() + req.look_again), req.key)
end
return reply{ pin = req.pin }
