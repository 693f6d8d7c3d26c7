-- Turns away every relay that has read a SQL outbox before now.
run_even_if_full()
call('HINCRBY', base .. 'meta', 'receipt_fence', 1)
