--use records
-- Counts the next slice of the jobs with a tag, and reads the files that they have written.
local ids, files = call('ZRANGEBYLEX', key_of('tag:', req.tag), '(' .. req.after, '+', 'LIMIT', 0, go.Slice), {}
for _, id in ipairs(ids) do
  local job = string.find(call('HGET', base .. 'jobs', id) or '', '"stored":true', 1, true) and load_job(id)
  for _, file in ipairs(job and call('SMEMBERS', progress_key(job, 'files')) or {}) do
    files[#files + 1] = file
  end
end
return reply{ jobs = #ids, last = ids[#ids] or '', files = files }
