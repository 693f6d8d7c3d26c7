--use job_names
-- What is kept of a job that has completed.
local REPORT_RETENTION = 7 * 24 * 3600 * 1000

-- Completed jobs that nobody asked to keep, and that have nothing to tell but counts, are listed by age with
-- their sizes. The sweep removes the oldest once together they are too large. A stream costs a third of a sorted set.
local DISPOSABLE = base .. 'disposables'

-- Returns the job's entry, and what Redis spends on it with so many bytes in its record and its keys.
local function add_disposable(id, ended, bytes, tags)
  local RECORD, TAG = 300, 100 -- as measured
  bytes = RECORD + bytes + TAG * tags
  return call('XADD', DISPOSABLE, '*', 'job', id .. ' ' .. ended .. ' ' .. int(bytes)), bytes
end

-- Removes a set and the keys that it lists. If those are many, it leaves that to the sweep, and returns true.
local function drop_listed(registry)
  local keys = call('SRANDMEMBER', registry, '17')
  if #keys > 16 then
    call('SADD', base .. 'trash', registry)
    return true
  elseif keys[1] then
    call('UNLINK', registry, unpack(keys))
  end
end
