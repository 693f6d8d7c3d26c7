--use records
-- Reads jobs as of one instant: for each ID its record and claim, its payload and result if asked, and
-- whether it has got the slot that its record says it is waiting for.
local whole, jobs = ARGV[2] == '1', {}
for i = 3, #ARGV do
  local id = ARGV[i]
  local record = call('HGET', base .. 'jobs', id)
  jobs[i - 2] = {
    record, call('HGET', base .. 'running', id) or '',
    whole and call('HGET', base .. 'payloads', id) or '', whole and call('GET', job_key({ id = id }, 'result')) or '',
    record and string.find(record, '"s":"blocked"', 1, true) and parse(id, record).slot and 1 or 0,
  }
end
return jobs
