--use lapsing
-- Takes, renews or ends a turn, unless another token holds it.
run_even_if_full() -- that is when alerts and more workers are needed
if (get_lapsing(req.key) or req.token) ~= req.token then
  return reply{ held = false }
elseif req.length == 0 then
  delete_lapsing(req.key)
else
  set_lapsing(req.key, req.token, req.length)
end
return reply{ held = req.length > 0 }
