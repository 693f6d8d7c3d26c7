-- Completed jobs that nobody asked to keep, and that have nothing to tell but counts, are listed with
-- their sizes. The sweep removes the oldest once together they are too large.
local DISPOSABLE = base .. 'disposable'

-- What Redis spends beside the texts themselves, as measured.
local JOB_OVERHEAD, STEP_OVERHEAD, RUN_OVERHEAD = 1600, 80, 120

local function size_of(job)
  local steps = progress_key(job, 'steps')
  local size = JOB_OVERHEAD + #payloads[job.id] + #(job.error or '') + (job.joinedBytes or 0)
    + math.min(job.runs or 1, 100) * (RUN_OVERHEAD + #(job.error or '')) + 100 * #(job.tags or {})
  for _, name in ipairs(call('HKEYS', steps)) do
    size = size + STEP_OVERHEAD + call('HSTRLEN', steps, name)
  end
  return size + (job.large and call('HSTRLEN', base .. 'payloads', job.id) or 0)
end

local function list_if_disposable(job)
  if not (job.keep or job.result) and (job.failed or 0) + (job.childFailed or 0) == 0 then
    job.bytes = size_of(job)
    call('ZADD', DISPOSABLE, int(now()), job.id .. ' ' .. int(job.bytes))
    call('HINCRBY', base .. 'meta', 'disposable_bytes', int(job.bytes))
  end
end

local function unlist_disposable(id, bytes)
  if bytes and call('ZREM', DISPOSABLE, id .. ' ' .. int(bytes)) == 1 then
    call('HINCRBY', base .. 'meta', 'disposable_bytes', int(-bytes))
  end
end
