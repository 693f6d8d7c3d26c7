--use lapsing
-- Gives the turn at something to a token, unless another holds it. Replies with whether this one does.
local turn, token, length = ARGV[2], ARGV[3], tonumber(ARGV[4])

run_even_if_full() -- that is when alerts and more workers are needed
if (get_lapsing(turn) or token) ~= token then
  return 0
end
set_lapsing(turn, token, length)
return 1
