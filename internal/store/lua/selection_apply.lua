--use records gates followups states actions selections
-- Applies an action to the rest of one slice of a selection, or to as much of it as is quick. The slice
-- goes in the same script as its jobs are counted, so that however many callers send it, it applies once.
-- Replies with whether the selection exists, whether the slice is finished, and the totals.
local slice, name, actor, has_ancestor = ARGV[3], ARGV[4], ARGV[5], ARGV[6] == '1'

-- A parent's cascade may get to a child before the selection does.
local function done_by_ancestor(job)
  if not has_ancestor then
    return false
  elseif name == 'resume' then
    return not job or job.s ~= 'paused' and job.s ~= 'cancelled'
  end
  return name == 'cancel' and job and job.s == 'cancelled'
end

local function is_as_shown(job, shown)
  if (job.gen or 0) ~= (shown.gen or 0) then
    return false
  elseif name == 'skip' and not (job.unit and job.unit.key == shown.unit) then
    return false
  elseif name == 'delete' and has_ancestor and job.s == 'cancelled' then
    return true
  elseif shown.ended then
    return job.s == shown.ended and (job.runs or 0) == (shown.runs or 0)
  end
  return not job.ended
end

local function applies(shown)
  local job = load_job(shown.id)
  return done_by_ancestor(job) or job and is_as_shown(job, shown) and not act(shown.id, name, actor, 0)
end

run_even_if_full()
if call('HEXISTS', selection, 'plan') == 0 then
  return { 0, 0, 0, 0 }
end
call('LREM', unconfirmed, 0, selection)
keep_for_a_while(selection)

local stored = call('HMGET', selection, 'at', 'applied', 'refused')
local at, applied, refused = tonumber(stored[1]) or 0, tonumber(stored[2]) or 0, tonumber(stored[3]) or 0
if call('HEXISTS', selection, slice) == 0 then
  return { 1, 1, applied, refused }
end

local jobs = cjson.decode(ARGV[7])
repeat
  at = at + 1
  if applies(jobs[at]) then
    applied = applied + 1
  else
    refused = refused + 1
  end
until at == #jobs or overloaded()
flush()

local finished = at == #jobs
if finished then
  call('HDEL', selection, slice)
end
call('HSET', selection, 'at', finished and 0 or at, 'applied', int(applied), 'refused', int(refused))
if chores == 1 then
  signal('chores')
end
return { 1, finished and 1 or 0, applied, refused }
