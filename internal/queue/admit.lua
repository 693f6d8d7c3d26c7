--use records gates followups states
-- Enqueues jobs from a SQL outbox, and gives each a receipt.
if (call('HGET', base .. 'meta', 'receipt_fence') or '0') ~= req.fence then
  return reply{ all = false }
end
local all, receipts, times = true, {}, {}
for _, offered in ipairs(req.jobs) do
  local id, job = offered.id, cjson.decode(offered.meta)
  if lost_pin(job) then
    all = false
    break
  elseif call('SISMEMBER', base .. 'receipts', id) == 0 then
    receipts[#receipts + 1] = id
    times[#times + 1], times[#times + 2] = offered.created, id
    local twin = create_offered(id, job, offered.payload)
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
return reply{ all = all }
