--use records gates followups states
-- Does one slice of each chore. Replies with whether more is left, and the dead jobs that it removed.
local dead_age, dead_count = tonumber(ARGV[2]), tonumber(ARGV[3])
local meta, more = base .. 'meta', false

-- Returns jobs of the index with the lowest head, up to a score.
local function oldest(heads, score, count)
  local index = call('ZRANGEBYSCORE', base .. heads, '-inf', score, 'LIMIT', 0, 1)[1]
  more = more or index ~= nil
  return load_jobs(index and call('ZRANGEBYSCORE', base .. 'index:' .. index, '-inf', score, 'LIMIT', 0, count) or {})
end

local function expire()
  for _, job in ipairs(oldest('heads:expiring', int(now()), SLICE / 2)) do
    purge(job)
  end
end

local function trim_dead()
  local heads, excess = call('ZRANGE', base .. 'heads:dead', 0, -1, 'WITHSCORES'), -dead_count
  for i = 1, #heads, 2 do
    excess = excess + call('ZCARD', base .. 'index:' .. heads[i])
  end
  local jobs, trimmed = nil, {}
  if excess > 0 then
    jobs = oldest('heads:dead', heads[4] or '+inf', math.min(excess, SLICE / 2))
  else
    jobs = oldest('heads:dead', int(now() - dead_age), SLICE / 2)
  end
  for i, job in ipairs(jobs) do
    trimmed[i] = { job.id, job.q, job.k, job.error or '' }
    purge(job)
    call('HINCRBY', meta, 'dead_trimmed', 1)
  end
  return trimmed
end

local function empty_trash()
  for _, registry in ipairs(call('SRANDMEMBER', base .. 'trash', 10)) do
    more = true
    local keys = call('SPOP', registry, SLICE / 2)
    if #keys > 0 then
      call('UNLINK', unpack(keys))
    end
    if #keys < SLICE / 2 then
      call('SREM', base .. 'trash', registry)
    end
  end
end

local function continue_cascade()
  local children = call('HRANDFIELD', base .. 'cascades', 1)[1]
  if not children then
    return
  end
  local action, cursor = string.match(call('HGET', base .. 'cascades', children), '^(%a+) (%d+)$')
  local page = call('HSCAN', children, cursor, 'COUNT', SLICE)
  for i = 1, #page[2], 2 do
    post(page[2][i], { type = 'act', action = action })
  end
  more = true
  if page[1] ~= '0' then
    call('HSET', base .. 'cascades', children, action .. ' ' .. page[1])
    return
  end
  call('HDEL', base .. 'cascades', children)
  if action == 'cancel' then
    call('UNLINK', children)
  end
end

-- After a kind's limits have changed, every gate is looked at again.
local function review_gates()
  local after = call('HGET', meta, 'review_gates')
  if not after then
    return
  end
  local gates = call('ZRANGEBYLEX', base .. 'gates', after, '+', 'LIMIT', 0, SLICE)
  for _, gate in ipairs(gates) do
    open_at(gate, now())
  end
  if #gates < SLICE then
    call('HDEL', meta, 'review_gates')
  else
    more = true
    call('HSET', meta, 'review_gates', '(' .. gates[#gates])
  end
end

local function forget_idle_queue()
  local queue = call('SRANDMEMBER', base .. 'queues')
  if queue and call('EXISTS', base .. 'heads:ready:' .. queue) == 0 then
    call('SREM', base .. 'queues', queue)
  end
end

run_even_if_full()
expire()
local trimmed = trim_dead()
flush()
empty_trash()
continue_cascade()
review_gates()
forget_idle_queue()
return { more and 1 or 0, trimmed }
