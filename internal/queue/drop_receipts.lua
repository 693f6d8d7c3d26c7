-- Removes receipts. Whoever read the fence before now may still offer those jobs, so it moves.
run_even_if_full()
if call('SREM', base .. 'receipts', unpack(req.ids)) > 0 then
  call('HINCRBY', base .. 'meta', 'receipt_fence', 1)
end
