-- Gives a pool's turn to a token, unless another holds it. Replies with whether this one does.
local key, token, length = base .. 'scaling:turn:' .. ARGV[2], ARGV[3], ARGV[4]

run_even_if_full() -- more workers are what empties a full Redis
if (call('GET', key) or token) ~= token then
  return 0
end
call('SET', key, token, 'PX', length)
return 1
