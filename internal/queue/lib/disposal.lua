--use reports
-- Keeps the list of disposable jobs and their total size true.

local function size_of(job)
  local OTHER_FIELDS, KEYS_OF_PROGRESS, STEP, RUN = 120, 1100, 80, 120 -- what Redis spends beside the texts, as measured
  local size = OTHER_FIELDS + #payloads[job.id] + #(job.summary or '') + #(job.error or '') + (job.joinedBytes or 0)
  if job.logged then
    size = size + RUN + math.min(job.runs or 1, 100) * (RUN + #(job.error or ''))
  end
  if job.stored then
    local steps = progress_key(job, 'steps')
    size = size + KEYS_OF_PROGRESS
    for _, name in ipairs(call('HKEYS', steps)) do
      size = size + STEP + call('HSTRLEN', steps, name)
    end
  end
  return size + (job.large and call('HSTRLEN', base .. 'payloads', job.id) or 0)
end

local uncounted -- what the next flush adds to the total

local function count_disposable(bytes)
  if not uncounted then
    after_records(function()
      call('HINCRBY', base .. 'meta', 'disposable_bytes', int(uncounted or 0))
      uncounted = nil
    end)
  end
  uncounted = (uncounted or 0) + bytes
end

local function list_if_disposable(job)
  if not (job.keep or job.result) and (job.failed or 0) + (job.childFailed or 0) == 0 then
    local bytes
    job.entry, bytes = add_disposable(job.id, int(job.ended), size_of(job), #(job.tags or ''))
    count_disposable(bytes)
  end
end

-- Returns the ID of an entry's job, when that ended, and its size.
local function read_disposable(entry)
  local id, ended, bytes = string.match(entry[2][2], '^(%S+) (%d+) (%d+)$')
  return id, tonumber(ended), tonumber(bytes)
end

local function drop_disposable(entry)
  call('XDEL', DISPOSABLE, entry[1])
  count_disposable(-select(3, read_disposable(entry)))
end

local function unlist_disposable(job)
  local entry = job.entry and string.find(job.entry, '^%d+%-%d+$') and call('XRANGE', DISPOSABLE, job.entry, job.entry)[1]
  if entry and read_disposable(entry) == job.id then
    drop_disposable(entry)
  end
  job.entry = nil
end
