--use actions
-- Clears places of what is marked as erased, in the order that they were asked for: see erase_marks.lua.
-- A place is a sort and perhaps a name. Each function does one slice, and returns the next cursor if there is more.
local CLEAR = {}
local MARK_AGE = 15 * 60 * 1000

-- Calls a function with each member of a page of a hash or sorted set, and its value.
local function scan_page(command, key, cursor, visit)
  local page = call(command, key, cursor or '0', 'COUNT', go.Slice / 2)
  for i = 1, #page[2], 2 do
    if overloaded() then
      return cursor or '0'
    end
    visit(page[2][i], page[2][i + 1])
  end
  return page[1] ~= '0' and page[1]
end

function CLEAR.jobs(_, cursor)
  return scan_page('HSCAN', base .. 'jobs', cursor, function(id, record)
    local job = (#id > go.IDLength or string.find(record, '"parent":', 1, true)) and load_job(id)
    if job and is_erased(job) and select(2, claim_on(id)) ~= go.Delete then
      apply(job, go.Delete, 'its parent')
    end
  end)
end

function CLEAR.finaliser(id)
  act(id, go.Delete, 'its job', 0)
end

-- Asks for those of a job's keys that say something of its children.
local function clear_children_of(job, since)
  local prefix = progress_key(job, '')
  for _, key in ipairs(call('SMEMBERS', prefix .. 'report')) do
    local sort = string.match(key, '^(%a+):', #prefix + 1)
    if sort == 'items' or sort == 'outcomes' then
      ask_to_clear(sort .. ' ' .. key, since)
    end
  end
end

function CLEAR.parent(id, _, since)
  local job = load_job(id)
  return job and clear_children_of(job, since)
end

-- It also lists again a job that a failed script has left with no entry under its tag, so that the erasure finds it.
function CLEAR.parents(_, cursor, since)
  return scan_page('HSCAN', base .. 'jobs', cursor, function(id, record)
    local job = (string.find(record, '"stored":true', 1, true) or string.find(record, '"tags":', 1, true)) and load_job(id)
    if job and is_erased(job) then
      list_tags(job)
    end
    return job and job.stored and clear_children_of(job, since)
  end)
end

-- An item outlasts its child, so it may be all that says whose the child's outcome is.
function CLEAR.items(key, cursor, since)
  return scan_page('HSCAN', key, cursor, function(id, item)
    local decoded, fields = pcall(cjson.decode, item)
    local child = { id = id, tags = decoded and fields.tags or nil }
    if is_trace_erased(child) then
      hear_notice(trace_notice_of(child, {}))
      ask_to_clear('outcomes ' .. string.gsub(key, '(:%d+):items:', '%1:outcomes:', 1), since)
      call('HDEL', key, id)
    end
  end)
end

-- An outcome keeps its place. It reads as cancelled, so that no parent takes it for a result that was empty.
function CLEAR.outcomes(key, cursor)
  local first = tonumber(cursor or 0)
  for at = first, first + go.Slice - 4, 4 do -- few at a time, since each may be large
    local entries = call('LRANGE', key, at, at + 3)
    for i, entry in ipairs(entries) do
      weigh(#entry)
      local decoded, outcome = pcall(cjson.decode, (split_record(entry)))
      if decoded and is_trace_erased(outcome) then
        call('LSET', key, at + i - 1, cjson.encode({ id = outcome.id, state = go.Cancelled }) .. '\n')
      end
    end
    if #entries < 4 or overloaded() then
      return #entries == 4 and int(at + 4)
    end
  end
  return int(first + go.Slice)
end

function CLEAR.outboxes(_, _, since)
  for _, partition in ipairs(call('SMEMBERS', base .. 'outboxes')) do
    ask_to_clear('outbox ' .. partition, since)
  end
end

-- Returns the job whose data a message carries, if any.
local function subject_of(message)
  if message.job then
    local job = cjson.decode(message.job)
    job.id = message.to
    return job
  elseif message.type == 'ticked' then
    return { id = '', tags = message.tags }
  elseif message.type == 'child' and message.state and not message.erased then
    return {
      id = message.child, parent = message.to, tags = message.tags,
      done = message.done, failed = message.failed, noRestart = message.noRestart,
    }
  end
end

-- A message may not have been delivered yet, or may be on its way. So others, with no data, take its place.
local function withdraw(outbox, position, message, job)
  if message.job then
    post(job.id, { type = 'act', action = go.Cancel }) -- which deletes a job that is marked
  end
  if job.parent and (not message.job or call('HEXISTS', base .. 'jobs', job.parent) == 1) then
    notify_parent(job)
  end
  call('XDEL', outbox, position)
end

-- The cursor is the last position read and the last to read, since the outbox may grow as fast as it is read.
function CLEAR.outbox(partition, cursor)
  local outbox = key_of('outbox:', partition)
  local newest = not cursor and call('XREVRANGE', outbox, '+', '-', 'COUNT', 1)[1]
  local after, last = string.match(cursor or newest and go.FirstPosition .. ' ' .. newest[1] or '', '^(%S+) (%S+)$')
  for _ = 1, last and go.Slice / 8 or 0 do
    local entries = call('XRANGE', outbox, '(' .. after, last, 'COUNT', 4)
    for _, entry in ipairs(entries) do
      after = entry[1]
      weigh(#entry[2][2] + #entry[2][4])
      local decoded, message = pcall(cjson.decode, entry[2][2])
      local readable, job = pcall(subject_of, decoded and message)
      if readable and job and is_trace_erased(job) then
        withdraw(outbox, after, message, job)
      end
    end
    if #entries < 4 or after == last then
      return nil
    elseif overloaded() then
      break
    end
  end
  return last and after .. ' ' .. last
end

function CLEAR.incidents(_, cursor)
  return scan_page('HSCAN', base .. 'stats:incidents', cursor, function(id, stored)
    local decoded, incident = pcall(cjson.decode, stored)
    if not (decoded and drop_erased_samples(incident)) then
      return
    elseif incident.samples[1] then
      return call('HSET', base .. 'stats:incidents', id, cjson.encode(incident))
    end
    call('ZREM', base .. 'stats:incidents:order', id)
    call('HDEL', base .. 'stats:incidents', id)
  end)
end

-- A gate at which nobody waits loses its name. Its recent starts still count, so no limit is passed.
function CLEAR.gate(gate)
  local starts = key_of('starts:', gate)
  if call('EXISTS', key_of('waiters:', gate)) == 1 then
    return nil
  end
  call('ZREM', base .. 'gates:due', gate)
  local read, moved = call('ZRANGE', starts, 0, go.Slice - 1, 'WITHSCORES'), {}
  for i = 1, #read, 2 do
    moved[i], moved[i + 1] = read[i + 1], read[i]
  end
  if moved[1] then
    local ends = call('ZSCORE', base .. 'expiries', starts) or now() + math.max(call('PTTL', starts), 0)
    call('ZADD', base .. 'expiries', 'GT', int(ends), nameless_starts(gate))
    variadic('ZADD', nameless_starts(gate), moved)
    call('ZREMRANGEBYRANK', starts, 0, go.Slice - 1)
  end
  if call('EXISTS', starts) == 1 then
    return 'more'
  end
  call('ZREM', base .. 'expiries', starts)
end

-- Nothing says whose a gate is once its jobs have gone, so an erasure goes through them all.
function CLEAR.gates(_, cursor, since)
  return scan_page('ZSCAN', base .. 'gates:due', cursor, function(gate) ask_to_clear('gate ' .. gate, since) end)
end

function CLEAR.rates(_, cursor, since)
  local prefix = key_of('starts:', go.RateGate)
  return scan_page('ZSCAN', base .. 'expiries', cursor, function(key)
    if string.sub(key, 1, #prefix) == prefix then
      ask_to_clear('gate ' .. unescaped(string.sub(key, #prefix - #go.RateGate + 1)), since)
    end
  end)
end

-- Returns the place that has waited longest, since when, and its cursor. One that is under way is kept apart, so
-- that it can be asked for again.
local function next_place()
  local begun = call('HMGET', PLACES .. ':current', 'place', 'since', 'cursor')
  if begun[1] then
    return begun[1], tonumber(begun[2]), begun[3]
  end
  local first = call('ZRANGE', PLACES, 0, 0, 'WITHSCORES')
  return first[1], tonumber(first[2])
end

local function clear_next_place()
  local place, since, cursor = next_place()
  -- A mark outlasts the places that it is for, and the failures that a worker has yet to send.
  local lapsed = due_members(MARKS, (since or now()) - MARK_AGE, go.Slice)
  variadic('ZREM', MARKS, lapsed)
  if not place then
    return #lapsed == go.Slice
  end
  if not cursor then
    call('HSET', PLACES .. ':current', 'place', place, 'since', int(since))
    call('ZREM', PLACES, place)
  end
  local sort, name = string.match(place, '^(%a+) ?(.*)$')
  cursor = CLEAR[sort] and CLEAR[sort](name, cursor, since)
  flush()
  if cursor then
    call('HSET', PLACES .. ':current', 'cursor', cursor)
  else
    call('DEL', PLACES .. ':current')
  end
  return true
end
