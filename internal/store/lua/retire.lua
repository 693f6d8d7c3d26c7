-- Removes a worker that has stopped. Its lease stays, to lapse, if handlers are still running.
run_even_if_full()
call('HDEL', base .. 'workers', ARGV[2])
if ARGV[3] == '1' then
  call('ZREM', base .. 'leases', ARGV[2])
end
return 0
