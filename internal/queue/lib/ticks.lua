-- The part of a recurring task's state that follow-ups change. The rest is in package tasks.
local TASK_STATES = base .. 'recurring:states'

local function load_task(key)
  local state = call('HGET', TASK_STATES, key)
  return state and cjson.decode(state)
end

local function save_task(key, task)
  call('HSET', TASK_STATES, key, cjson.encode(task))
end

-- Notes what became of a time: it has a job, or another job stood in the way.
local function note_tick(task, time, id)
  if not id then
    task.skipped = (task.skipped or 0) + 1
  elseif time > (task.last or 0) then
    task.last, task.job = time, id
  end
end
