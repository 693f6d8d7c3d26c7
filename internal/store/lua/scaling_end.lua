--use lapsing
-- Ends a pool's turn and stores its decision, if there is one. A repeat finds the turn gone.
local name, token, decision, memory = ARGV[2], ARGV[3], ARGV[4], ARGV[5]
local notable, length, retention = ARGV[6] == '1', ARGV[7], ARGV[8]
local turn, pool = 'scaling:turn:' .. name, base .. 'scaling:pool:' .. name
local pools, history = base .. 'scaling:pools', base .. 'scaling:history:' .. name

if get_lapsing(turn) ~= token then
  return 0
end
delete_lapsing(turn)
if not decision then
  return 1
end

call('HSET', pool, 'latest', decision, 'memory', memory)
if notable or now() - (call('HGET', pool, 'recorded') or 0) >= 60000 then
  call('HSET', pool, 'recorded', int(now()))
  call('RPUSH', history, decision)
  call('LTRIM', history, -length, -1)
end
call('ZADD', pools, int(now()), name)
call('ZREMRANGEBYSCORE', pools, '-inf', int(now() - retention))
for _, key in ipairs({ pool, pools, history }) do
  expire(key, retention)
end
return 1
