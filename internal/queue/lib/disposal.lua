-- Completed jobs that nobody asked to keep, and that have nothing to tell but counts, are listed by age with
-- their sizes. The sweep removes the oldest once together they are too large. An entry outlives a job that is
-- deleted or restarted, since a list that could find it would cost more than the job.
local DISPOSABLE = base .. 'disposables'

local function size_of(job)
  local RECORD, KEYS_OF_PROGRESS, STEP, RUN = 400, 1100, 80, 120 -- what Redis spends beside the texts, as measured
  local size = RECORD + #payloads[job.id] + #(job.summary or '') + #(job.error or '') + (job.joinedBytes or 0) + 100 * #(job.tags or '')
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

local unlisted -- the entries that the next flush adds, and their bytes

local function list_disposables()
  local entries = unlisted
  unlisted = nil
  if entries then
    variadic('RPUSH', DISPOSABLE, entries)
    call('HINCRBY', base .. 'meta', 'disposable_bytes', int(entries.bytes))
  end
end

local function list_if_disposable(job)
  if job.keep or job.result or (job.failed or 0) + (job.childFailed or 0) > 0 then
    return
  elseif not unlisted then
    unlisted = { bytes = 0 }
    after_records(list_disposables)
  end
  local bytes = size_of(job)
  unlisted[#unlisted + 1], unlisted.bytes = string.format('%s %d %d', job.id, job.ended, bytes), unlisted.bytes + bytes
end
