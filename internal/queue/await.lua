--use records waits
-- Says whether a step's wait is over. If it is not, the record says what it is for, so that a signal which comes
-- before the run's outcome can end it.
run_even_if_full()
local job = claim_on(req.id) == req.claim and load_job(req.id)
if not job or job.damaged then
  return reply{ lost = true, signal = false }
end
local wait, waits = cjson.decode(req.wait), report_key(job, 'waits')

local sent = wait.outline and call('HGET', waits, go.SignalField .. wait.step) or false
if sent == req.unfit then
  call('HDEL', waits, go.SignalField .. wait.step)
  log_event(job, { what = go.EventSignalRefused, detail = wait.step .. ': ' .. wait.refused })
  sent = false
end
wait.due = tonumber(call('HGET', waits, go.DueField .. wait.step)) or math.min(wait.due or now() + req.delay, go.Never)
local passed = not sent and wait.due <= now()
-- A time that has passed stays so, even by the clock of a server that takes over.
call('HSET', waits, go.DueField .. wait.step, passed and '0' or int(wait.due))

end_wait(job)
job.wait, job.stored = not (sent or passed) and wait or nil, true
touch(job)
flush()
return reply{ signal = sent, passed = passed }
