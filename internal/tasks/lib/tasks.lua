--use ticks
-- Scripts keep a task's state and never read its definition.
-- Invariant: no time up to state.through gets a job again, and through never goes back.
local DEFINITIONS, TASK_KEYS, TASKS_DUE = base .. 'recurring:definitions', base .. 'recurring:keys', base .. 'recurring:due'

-- A new revision voids whatever a worker has planned from the old one.
local function revise_task(key, task)
  task.rev = call('HINCRBY', base .. 'meta', 'recurring_rev', 1)
  save_task(key, task)
  if task.paused then
    call('ZREM', TASKS_DUE, key)
  else
    call('ZADD', TASKS_DUE, int(task.next), key)
  end
end

-- Leaves it to a worker to work out the next time. A changed schedule reaches back only as far as
-- the old one was behind.
local function put_task(key, definition, owner)
  local task = load_task(key) or { through = now(), next = now() }
  if call('HGET', DEFINITIONS, key) == definition and (not owner or task.owner == owner) then
    return
  end
  call('HSET', DEFINITIONS, key, definition)
  call('ZADD', TASK_KEYS, 0, key)
  if owner then
    call('SADD', key_of('recurring:declared:', owner), key)
  end
  if not task.error then
    task.through = math.max(task.through, math.min(now(), task.next - 1))
  end
  task.next, task.owner, task.error = math.min(now(), task.next), owner or task.owner, nil
  revise_task(key, task)
end

local function remove_task(key)
  local task = load_task(key)
  if task and task.owner then
    call('SREM', key_of('recurring:declared:', task.owner), key)
  end
  call('HDEL', DEFINITIONS, key)
  call('HDEL', TASK_STATES, key)
  call('ZREM', TASK_KEYS, key)
  call('ZREM', TASKS_BEHIND, key)
  call('ZREM', TASKS_DUE, key)
end

-- Notes that a scheduler is running, and returns since when one has been without a break.
local function watched_since()
  local BREAK = 3000
  local times = call('HMGET', base .. 'meta', 'recurring_since', 'recurring_seen')
  local since = times[2] and now() - times[2] <= BREAK and tonumber(times[1]) or now()
  call('HSET', base .. 'meta', 'recurring_since', int(since), 'recurring_seen', int(now()))
  return since
end

-- Returns the key, state and definition of each task, until the reply holds about a megabyte.
local function read_tasks(keys)
  local tasks, size = {}, 0
  for _, key in ipairs(keys) do
    local state, definition = call('HGET', TASK_STATES, key), call('HGET', DEFINITIONS, key)
    if state and definition then
      tasks[#tasks + 1], size = { key = key, state = state, definition = definition }, size + #definition
    end
    if size > 1e6 then
      break
    end
  end
  return tasks
end
