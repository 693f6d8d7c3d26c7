-- Replaces the pin of an idempotency key, if it is the one expected, and replies with the one that it has now.
local key, expected, pin, look_again = ARGV[2], ARGV[3], ARGV[4], tonumber(ARGV[5])

if ARGV[6] == '1' then
  run_even_if_full()
end
local present = call('HGET', base .. 'pins', key) or ''
if present ~= expected then
  return present
elseif pin == '' then
  call('HDEL', base .. 'pins', key)
  call('ZREM', base .. 'pins:due', key)
else
  call('HSET', base .. 'pins', key, pin)
  call('ZADD', base .. 'pins:due', int(now() + look_again), key)
end
return pin
