-- Pauses or resumes a queue, and tells the workers.
local queue, paused = ARGV[2], ARGV[3] == '1'

run_even_if_full()
call(paused and 'SADD' or 'SREM', base .. 'queues:paused', queue)
signal('queues')
return 0
