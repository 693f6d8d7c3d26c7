--use streams records gates followups states retention repair walks erase_places
-- Does one slice of each part of a partition's upkeep.
local meta = base .. 'meta'

local function continue_cascade()
  local children = call('HRANDFIELD', base .. 'cascades', 1)[1]
  if not children then
    return false
  end
  local action, cursor = string.match(call('HGET', base .. 'cascades', children), '^(%a+) (%d+)$')
  local page = call('HSCAN', children, cursor, 'COUNT', go.Slice)
  for i = 1, #page[2], 2 do
    post(page[2][i], { type = 'act', action = action })
  end
  if page[1] ~= '0' then
    call('HSET', base .. 'cascades', children, action .. ' ' .. page[1])
    return true
  end
  call('HDEL', base .. 'cascades', children)
  if action == go.Cancel then
    call('UNLINK', children)
  end
  return true
end

-- Takes slots back from jobs that cannot use them. Returns how many jobs it read.
local function review_holders(gate)
  local ids = call('SRANDMEMBER', key_of('holders:', gate), go.Slice)
  for _, id in ipairs(ids) do
    local job = load_job(id)
    if not (job and job.slot and job.gate == gate) or job.ended then
      call('SREM', key_of('holders:', gate), id)
    elseif not job.s and goes_without_slot(job) and not is_running(id) then
      call('SREM', key_of('holders:', gate), id)
      job.slot = nil
      touch(job)
    end
  end
  return #ids
end

local function review_gates()
  local after = call('HGET', meta, 'review_gates')
  if not after then
    return false
  end
  local gates, room = call('ZRANGEBYLEX', base .. 'gates', after, '+', 'LIMIT', 0, go.Slice), go.Slice
  call('HDEL', meta, 'review_gates')
  for _, gate in ipairs(gates) do
    room = room - 1 - review_holders(gate)
    open_at(gate, now())
    if room <= 0 then
      call('HSET', meta, 'review_gates', '(' .. gate)
      break
    end
  end
  return #gates > 0
end

run_even_if_full()
local more, trimmed = trim_dead(req.dead_age, req.dead_count)
local disposing, disposed = trim_disposable(req.completed_bytes)
more = more or disposing
for _, task in ipairs({
  expire_jobs, flush, repair, review_gates, flush, tidy_keys, continue_cascade, continue_walk, forget_passed_turns, clear_next_place,
}) do
  more = task() or more
end
return reply{ more = more, dead = trimmed, completed = disposed }
