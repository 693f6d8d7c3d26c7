-- The part of a recurring task's state that follow-ups change. The rest is in package tasks.
local TASK_STATES, TASKS_BEHIND = base .. 'recurring:states', base .. 'recurring:behind'

local function load_task(key)
  local state = call('HGET', TASK_STATES, key)
  return state and cjson.decode(state)
end

local function is_being_skipped(task)
  return (task.last_skipped or 0) > (task.last or 0)
end

local function save_task(key, task)
  call('HSET', TASK_STATES, key, cjson.encode(task))
  if not task.paused and (task.error or is_being_skipped(task)) then
    call('ZADD', TASKS_BEHIND, task.error and '0' or int(task.last or 0), key)
  else
    call('ZREM', TASKS_BEHIND, key)
  end
end

-- Notes what became of a time: it has a job, or another job stood in the way.
local function note_tick(task, time, id)
  if not id then
    task.skipped = (task.skipped or 0) + 1
    task.skip_run = (is_being_skipped(task) and task.skip_run or 0) + 1
    task.last_skipped = math.max(task.last_skipped or 0, time)
  elseif time > (task.last or 0) then
    task.last, task.job = time, id
  end
end
