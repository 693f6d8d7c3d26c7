-- Pauses or resumes a queue, and tells the workers.
run_even_if_full()
call(req.paused and 'SADD' or 'SREM', base .. 'queues:paused', req.queue)
signal(go.SignalQueues)
