-- Renews a worker's lease, and that of the versions of kinds which come last, and revokes lapsed ones. Replies with whether the caller should look for
-- orphaned jobs, whether it is its turn to do the chores, the paused queues, and the number of workers.
local id, lease, info = ARGV[2], tonumber(ARGV[3]), ARGV[4]
local meta = base .. 'meta'

run_even_if_full()
call('HSETNX', meta, 'format', ARGV[5])
call('HSETNX', meta, 'partitions', ARGV[6])
call('ZADD', base .. 'leases', int(now() + lease), id)
call('HSET', base .. 'workers', id, info)
for i = 7, #ARGV do
  call('ZADD', base .. 'versions', 'GT', int(now() + lease), ARGV[i])
end

local times = call('HMGET', meta, 'last_beat', 'amnesty_until', 'next_audit', 'next_chores')
local amnesty = tonumber(times[2]) or 0
-- Silence from everyone may have been an outage, so live workers get time to renew.
if now() - (tonumber(times[1]) or now()) > lease / 2 then
  amnesty = now() + lease * 3 / 8
end
call('HSET', meta, 'last_beat', int(now()), 'amnesty_until', int(amnesty))

local function take_turn(field, due, interval)
  if now() < (tonumber(due) or 0) then
    return 0
  end
  call('HSET', meta, field, int(now() + interval))
  return 1
end

local audit = 0
if now() >= amnesty then
  local lapsed = call('ZRANGEBYSCORE', base .. 'leases', '-inf', int(now()), 'LIMIT', 0, SLICE)
  variadic('ZREM', base .. 'leases', lapsed)
  variadic('HDEL', base .. 'workers', lapsed)
  if call('ZREMRANGEBYSCORE', base .. 'versions', '-inf', int(now())) > 0 then
    call('HSET', meta, 'review_gates', '-') -- their jobs may hold slots
  end
  audit = take_turn('next_audit', #lapsed == 0 and times[3], math.min(lease, 8000))
end
return {
  audit, take_turn('next_chores', times[4], math.min(lease / 10, 1000)),
  call('SMEMBERS', base .. 'queues:paused'), call('ZCARD', base .. 'leases'),
}
