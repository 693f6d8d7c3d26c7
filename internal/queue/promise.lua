-- Stores or renews promises. New ones are refused if others have been made since the worker read them.
local key, meta = base .. 'promises', base .. 'meta'
run_even_if_full()
if req.version >= 0 and tonumber(call('HGET', meta, 'promises') or 0) ~= req.version then
  return reply{ stored = false }
elseif req.version >= 0 then
  call('HINCRBY', meta, 'promises', 1)
end
call('ZREMRANGEBYSCORE', key, '-inf', int(now()))
for _, promise in ipairs(req.promises) do
  call('ZADD', key, int(now() + req.life), promise)
end
expire(key, 60000)
return reply{ stored = true }
