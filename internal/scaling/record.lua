--use lapsing
-- Ends a pool's turn and stores its decision. A repeat finds the turn gone.
local pool, pools, history = key_of('scaling:pool:', req.pool), base .. 'scaling:pools', key_of('scaling:history:', req.pool)
if get_lapsing(req.key) ~= req.token then
  return reply{}
end
delete_lapsing(req.key)

call('HSET', pool, 'latest', req.decision, 'memory', req.memory)
if req.notable or now() - (call('HGET', pool, 'recorded') or 0) >= 60000 then
  call('HSET', pool, 'recorded', int(now()))
  call('RPUSH', history, req.decision)
  call('LTRIM', history, -go.MaxHistory, -1)
end
call('ZADD', pools, int(now()), req.pool)
call('ZREMRANGEBYSCORE', pools, '-inf', int(now() - req.retention))
for _, key in ipairs({ pool, pools, history }) do
  expire(key, req.retention)
end
