--use records
-- Reads those of the jobs that exist, as of one instant.
local SAYS_BLOCKED = '"s":"' .. go.Blocked .. '"'
local jobs = {}
for _, id in ipairs(req.ids) do
  local record = call('HGET', base .. 'jobs', id)
  if record then
    jobs[#jobs + 1] = {
      id = id, record = record, running = call('HGET', base .. 'running', id),
      payload = req.whole and call('HGET', base .. 'payloads', id),
      result = req.whole and call('GET', job_key({ id = id }, 'result')),
      passed_slot = string.find(record, SAYS_BLOCKED, 1, true) and parse(id, record).s ~= go.Blocked,
    }
  end
end
return reply{ jobs = jobs }
