-- Removes a worker that has stopped. Its lease stays, to lapse, if handlers are still running.
run_even_if_full()
call('HDEL', base .. 'workers', req.worker)
if req.give_up_lease then
  call('ZREM', base .. 'leases', req.worker)
end
