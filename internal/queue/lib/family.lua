-- A cancel takes a while to reach a large family. Meanwhile its members must not stand in the way of new jobs,
-- such as those of the same parent restarted. A job's line names each ancestor with its generation.

local function line_of(job)
  return job.line or { job.parent and job.parent .. '.0' }
end

local function note_doomed(ancestor)
  call('ZADD', base .. 'doomed', int(now()), ancestor)
end

-- Tells every partition that the descendants of the job's present generation are to be cancelled.
local function doom(job)
  local ancestor = job.id .. '.' .. (job.gen or 0)
  note_doomed(ancestor)
  for partition = 0, (call('HGET', base .. 'meta', 'partitions') or 1) - 1 do
    local nobody = address_of(partition) -- to the first release, this is a cancel of no job
    if partition_of(nobody) ~= partition_of(job.id) then
      post(nobody, { type = 'act', action = go.Cancel, doomed = ancestor })
    end
  end
end

-- The newcomer may know of a restart that this partition has yet to hear of.
local function is_doomed(job, newcomer)
  for _, ancestor in ipairs(line_of(job)) do
    if call('ZSCORE', base .. 'doomed', ancestor) then
      return true
    end
    local id, generation = string.match(ancestor, '^(.*)%.(%d+)$')
    for _, other in ipairs(newcomer.line or {}) do
      local other_id, other_generation = string.match(other, '^(.*)%.(%d+)$')
      if id and id == other_id and tonumber(generation) < tonumber(other_generation) then
        return true
      end
    end
  end
  return false
end

-- Children that died are listed apart, since their parent no longer waits for them. They may have children of
-- their own, or be retried. So is a child that completed with such a list.
local function cascade_to(job, list, action)
  local children = progress_key(job, list)
  if not job.stored or call('EXISTS', children) == 0 then
    return
  end
  call('HSET', base .. 'cascades', children, action .. ' 0')
  left_follow_ups = true
  if action == go.Cancel then
    call('SREM', progress_key(job, 'report'), children) -- the cascade removes the list when it is through
    doom(job)
  end
end

local function cascade(job, action)
  cascade_to(job, 'children', action)
  cascade_to(job, 'dead-children', action)
end
