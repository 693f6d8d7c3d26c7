-- Reads jobs as of one instant: for each ID its record and claim, then its payload and result if asked.
local whole, jobs = ARGV[2] == '1', {}
for i = 3, #ARGV do
  local id = ARGV[i]
  jobs[i - 2] = {
    call('HGET', base .. 'jobs', id) or '', call('HGET', base .. 'running', id) or '',
    whole and call('HGET', base .. 'payloads', id) or '', whole and call('GET', base .. 'job:' .. id .. ':result') or '',
  }
end
return jobs
