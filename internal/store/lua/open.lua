-- Stamps an empty partition, and replies with the format and partition count that it has.
run_even_if_full()
call('HSETNX', base .. 'meta', 'format', ARGV[2])
call('HSETNX', base .. 'meta', 'partitions', ARGV[3])
return call('HMGET', base .. 'meta', 'format', 'partitions')
