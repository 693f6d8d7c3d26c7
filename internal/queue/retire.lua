-- Removes a worker that has stopped. Its lease stays, to lapse, if handlers are still running.
run_even_if_full()
local REMEMBERED = 3600 * 1000
local info = cjson.decode(call('HGET', base .. 'workers', req.worker) or '{}')
if type(info.kinds) == 'table' and #info.kinds > 0 then -- so that a deploy is not taken for a loss
  call('ZREMRANGEBYSCORE', base .. 'workers:left', '-inf', int(now() - REMEMBERED))
  call('ZADD', base .. 'workers:left', int(now()), cjson.encode({ queues = info.queues, kinds = info.kinds, versions = info.versions }))
end
call('HDEL', base .. 'workers', req.worker)
if req.give_up_lease then
  call('ZREM', base .. 'leases', req.worker)
end
