-- A script that fails keeps the writes that it had made, so a job may have left one list and joined no other.
-- The failed script asks for a repair, which goes through every job and puts it where its record says.

local function is_in(key, member)
  return call('ZSCORE', key_of('', key), member)
end

local function repair_job(job)
  local state, indexed = state_of(job), is_in('index:' .. filed[job.id], job.id)
  if job.slot and call('SISMEMBER', key_of('holders:', job.gate), job.id) == 0 then
    job.slot, indexed = nil, false
  end
  if EXITS[state] == go.WhenDue and job.due and indexed and int(tonumber(indexed)) ~= int(job.due) then
    indexed = false -- it was rescheduled, and is still listed under its former time
  end
  if job.wait and job.wait.outline and call('HEXISTS', progress_key(job, 'waits'), go.SignalField .. job.wait.step) == 1 then
    end_wait(job)
    touch(job)
  end
  if state == go.Blocked or state == go.Throttled then
    indexed = indexed and is_in('waiters:' .. (state == go.Blocked and job.gate or job.rate), as_waiter(job))
    if not indexed then
      leave_gate(job)
      make_ready(job, job.ready or now(), job.front)
    end
  elseif state == go.Waiting then
    await(job, job.awaits)
  elseif is_held(job) then
    make_ready(job, job.ready or now(), job.front)
  elseif indexed then
    return
  elseif state == go.Ready then
    call('ZREM', key_of('index:', go.Blocked .. '\t' .. job.q .. '\t' .. job.k), job.id)
    make_ready(job, job.ready or now(), job.front)
  elseif EXITS[state] == go.ByExpiry then
    move(job, state, int(job.ended + (job.keep or REPORT_RETENTION)))
  else
    move(job, state, int(EXITS[state] == go.WhenDue and job.due or job.ended or now()))
  end
end

-- Returns whether there is more to do.
local function repair()
  local meta = base .. 'meta'
  local cursor = call('HGET', meta, 'repair_cursor') or call('HDEL', meta, 'repair') == 1 and '0'
  if not cursor then
    return false
  end
  local page, indexes = call('HSCAN', base .. 'jobs', cursor, 'COUNT', go.Slice / 2), {}
  for i = 1, #page[2], 2 do
    local job = not is_running(page[2][i]) and load_job(page[2][i])
    if job and not changed[job.id] then
      indexes[filed[job.id]] = true
      repair_job(job)
    end
  end
  flush()
  for index in pairs(indexes) do
    refresh_head(index)
  end
  if page[1] == '0' then
    call('HDEL', meta, 'repair_cursor')
    review_all_gates()
  else
    call('HSET', meta, 'repair_cursor', page[1])
  end
  return true
end
