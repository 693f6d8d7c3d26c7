--use records gates followups states actions selections
-- Applies an action to the rest of one slice of a selection, or to as much of it as is quick. The slice
-- goes in the same script as its jobs are counted, so that however many callers send it, it applies once.
local slice, name, has_ancestor = req.slice, req.action, req.has_ancestor

-- A parent's cascade may get to a child before the selection does.
local function done_by_ancestor(id, job)
  if name == go.Delete then
    return not job and (has_ancestor or #id > go.IDLength) -- a finaliser goes with its job
  elseif not has_ancestor then
    return false
  elseif name == go.Resume then
    return not job or job.s ~= go.Paused and job.s ~= go.Cancelled
  end
  return name == go.Cancel and job and job.s == go.Cancelled
end

local function is_as_shown(job, shown)
  if (job.gen or 0) ~= (shown.gen or 0) then
    return false
  elseif name == go.Skip and not (job.unit and job.unit.key == shown.unit) then
    return false
  elseif name == go.Delete and has_ancestor and job.s == go.Cancelled then
    return true
  elseif shown.ended then
    return job.s == shown.ended and (job.runs or 0) == (shown.runs or 0)
  end
  return not job.ended
end

local function applies(shown)
  local job = load_job(shown.id)
  return done_by_ancestor(shown.id, job) or job and is_as_shown(job, shown) and not act(shown.id, name, req.actor, 0)
end

run_even_if_full()
if call('HEXISTS', selection, 'plan') == 0 then
  return reply{ exists = false, applied = 0, refused = 0 }
end
call('LREM', unconfirmed, 0, selection)
keep_for_a_while(selection)

local stored = call('HMGET', selection, 'at', 'applied', 'refused')
local at, applied, refused = tonumber(stored[1]) or 0, tonumber(stored[2]) or 0, tonumber(stored[3]) or 0
if call('HEXISTS', selection, slice) == 0 then
  return reply{ exists = true, finished = true, applied = applied, refused = refused }
end

local jobs = cjson.decode(req.stamps)
repeat
  at = at + 1
  if applies(jobs[at]) then
    applied = applied + 1
  else
    refused = refused + 1
  end
until at == #jobs or overloaded()

local finished = at == #jobs
after_records(function()
  if finished then
    call('HDEL', selection, slice)
  end
  call('HSET', selection, 'at', finished and 0 or at, 'applied', int(applied), 'refused', int(refused))
end)
flush()
announce_follow_ups()
return reply{ exists = true, finished = finished, applied = applied, refused = refused }
