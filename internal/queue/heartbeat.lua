--use job_names
-- Renews a worker's lease and that of its versions of kinds, revokes lapsed ones, and hands out turns.
local lease, meta = req.lease, base .. 'meta'
run_even_if_full()
stamp(req.partitions)
call('ZADD', base .. 'leases', int(now() + lease), req.worker)
call('HSET', base .. 'workers', req.worker, req.info)
for _, kind in ipairs(req.versions) do
  call('ZADD', base .. 'versions', 'GT', int(now() + lease), kind)
end

local times = call('HMGET', meta, 'last_beat', 'amnesty_until', 'next_audit', 'next_chores', 'last_new_beat', 'older_until')
local amnesty = tonumber(times[2]) or 0
-- Silence from everyone may have been an outage, so live workers get time to renew.
if now() - (tonumber(times[1]) or now()) > lease / 2 then
  amnesty = now() + lease * 3 / 8
end
-- The first release writes only one of these two. Its other processes cannot be seen, so they are given a day.
local older_until = times[1] ~= times[5] and now() + 24 * 3600 * 1000 or tonumber(times[6]) or 0
call('HSET', meta, 'last_beat', int(now()), 'last_new_beat', int(now()), 'older_until', int(older_until), 'amnesty_until', int(amnesty))

local function take_turn(field, due, interval)
  if now() < (tonumber(due) or 0) then
    return false
  end
  call('HSET', meta, field, int(now() + interval))
  return true
end

local audit = false
if now() >= amnesty then
  local lapsed = due_members(base .. 'leases', now(), go.Slice)
  variadic('ZREM', base .. 'leases', lapsed)
  variadic('HDEL', base .. 'workers', lapsed)
  if call('ZREMRANGEBYSCORE', base .. 'versions', '-inf', int(now())) > 0 then
    review_all_gates() -- their jobs may hold slots
  end
  audit = take_turn('next_audit', #lapsed == 0 and times[3], math.min(lease, 8000))
end
return reply{
  audit = audit, maintain = take_turn('next_chores', times[4], math.min(lease / 10, 1000)),
  older = now() < older_until, paused_queues = call('SMEMBERS', base .. 'queues:paused'), workers = call('ZCARD', base .. 'leases'),
}
