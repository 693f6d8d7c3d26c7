-- Gives the turn at something to a token, unless another holds it. Replies with whether this one does.
local key, token, length = base .. ARGV[2], ARGV[3], ARGV[4]

run_even_if_full() -- that is when alerts and more workers are needed
if (call('GET', key) or token) ~= token then
  return 0
end
call('SET', key, token, 'PX', length)
return 1
