-- Stamps an empty partition if told to, and replies with the format and partition count that it has.
if ARGV[4] == '1' then
  run_even_if_full()
  call('HSETNX', base .. 'meta', 'format', ARGV[2])
  call('HSETNX', base .. 'meta', 'partitions', ARGV[3])
end
return call('HMGET', base .. 'meta', 'format', 'partitions')
