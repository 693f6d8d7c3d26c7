--use selections
-- Writes one field of a selection.
local LARGE, MAX_LARGE = 10, 10 -- fields, and selections

run_even_if_full() -- deleting jobs is how an operator makes room
if not req.is_first and call('EXISTS', selection) == 0 then
  return reply{ whole = false }
end
local is_new = call('HSET', selection, req.field, req.value) == 1
keep_for_a_while(selection)
if is_new and call('HLEN', selection) == LARGE then
  if call('LPUSH', unconfirmed, selection) > MAX_LARGE then
    call('UNLINK', call('RPOP', unconfirmed))
  end
  keep_for_a_while(unconfirmed)
end
return reply{ whole = true }
