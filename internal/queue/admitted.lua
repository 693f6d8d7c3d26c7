-- Notes that a SQL outbox has no more jobs made before a time, so that their IDs need not be remembered.
local through = math.max(now() - req.longest_transaction, tonumber(call('HGET', base .. 'meta', 'admitted_through')) or 0)

run_even_if_full()
call('HSET', base .. 'meta', 'admitted_through', int(through))
local old = call('ZCOUNT', base .. 'admitted', '-inf', int(through))
if old > 0 then
  call('ZREMRANGEBYRANK', base .. 'admitted', 0, math.min(old, 100 * go.Slice) - 1)
end
