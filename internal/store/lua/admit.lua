--use records gates followups states
-- Enqueues jobs from a SQL outbox, each given as ID, the time in that, fields and payload. Replies with whether
-- all have a receipt, which they may not if the fence has moved.
if (call('HGET', base .. 'meta', 'receipt_fence') or '0') ~= ARGV[2] then
  return 0
end
local all, receipts, times = 1, {}, {}
for i = 3, #ARGV, 4 do
  local id, job = ARGV[i], cjson.decode(ARGV[i + 2])
  if lost_pin(job) then
    all = 0
    break
  elseif call('SISMEMBER', base .. 'receipts', id) == 0 then
    receipts[#receipts + 1] = id
    times[#times + 1], times[#times + 2] = ARGV[i + 1], id
    local twin = create_offered(id, job, ARGV[i + 3])
    if twin then
      call('HSET', base .. 'twins', id, twin)
      call('ZADD', base .. 'twins:due', int(now() + COMPLETION_AGE), id)
    end
  end
end
flush()
-- Last, so that a failure leaves no receipt without its job.
variadic('ZADD', base .. 'admitted', times)
variadic('SADD', base .. 'receipts', receipts)
return all
