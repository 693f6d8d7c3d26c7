--use lapsing
-- Stores a monitor's state if the token still has its turn, and adds the events that follow to the
-- history. An empty state ends the turn instead. Replies with whether the token had it.
local name, token, state, retention = ARGV[2], ARGV[3], ARGV[4], ARGV[5]
local turn, monitors, history = 'alerts:turn:' .. name, base .. 'alerts:monitors', base .. 'alerts:history'

run_even_if_full()
if get_lapsing(turn) ~= token then
  return 0
elseif state == '' then
  delete_lapsing(turn)
  return 1
end
call('SET', base .. 'alerts:state:' .. name, state)
call('ZADD', monitors, int(now()), name)
call('ZREMRANGEBYSCORE', monitors, '-inf', int(now() - retention))
for i = 6, #ARGV do
  call('LREM', history, 0, ARGV[i]) -- this script may arrive twice
  call('LPUSH', history, ARGV[i])
end
call('LTRIM', history, 0, 199)
for _, key in ipairs({ base .. 'alerts:state:' .. name, monitors, history }) do
  expire(key, retention)
end
return 1
