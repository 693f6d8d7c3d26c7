--use records gates followups states claims
-- One call reports a worker's finished jobs, promotes those that are due, and claims more.
local id, seq, lease, want, plan, outcomes = ARGV[2], ARGV[3], ARGV[4], tonumber(ARGV[5]), ARGV[6], ARGV[10]
local worker = { claim = id .. '.' .. seq, kinds = ARGV[7], rated = ARGV[8], takes_suspect = ARGV[9] == '1' }
-- The plain jobs that completed come last, after a line 'count claim' for each run that shares a claim.
local plain_claims, FIRST_PLAIN = ARGV[11], 12

local function complete_plain()
  local entries = call('HMGET', base .. 'running', unpack(ARGV, FIRST_PLAIN))
  local held, size, done = {}, 0, 0
  for count, claim in string.gmatch(plain_claims, '(%d+) (%S+)') do
    for i = done + 1, done + count do
      local job_id = ARGV[FIRST_PLAIN + i - 1]
      if entries[i] == claim then
        size = size + 1
        held[size] = job_id
      elseif split_claim(entries[i]) == claim then -- someone acted on it, which left a timeline
        local job = load_job(job_id)
        end_claim(job, '', function() purge(job) end)
      end
    end
    done = done + count
  end
  variadic('HDEL', base .. 'running', held)
  variadic('HDEL', base .. 'jobs', held)
end

local function fail(job, outcome)
  job.attempts, job.errors = outcome.attempts, (job.errors or 0) + 1
  job.error, job.unit, job.streak = outcome.error, outcome.unit, nil
end

local NEXT_STEP = {
  completed = function(job) finish(job, 'completed') end,
  interrupted = function(job)
    count_interruption(job)
    make_ready(job, now(), true)
  end,
  failed = function(job, outcome)
    fail(job, outcome)
    schedule(job, now() + outcome.delay)
  end,
  dead = function(job, outcome)
    fail(job, outcome)
    finish(job, 'dead')
  end,
  snoozed = function(job, outcome) schedule(job, now() + outcome.delay) end,
  yielded = function(job) make_ready(job, now()) end,
  waiting = function(job, outcome) await_children(job, outcome.awaits) end,
  unstarted = function(job, outcome)
    if outcome.gate and outcome.gate ~= job.gate then
      release_slot(job)
      job.gate = outcome.gate
    end
    job.rate = outcome.rate or job.rate
    make_ready(job, job.ready or outcome.since, job.front)
  end,
}

local function settle(job, outcome, stop)
  local what = outcome.what
  if what == 'left' then
    job.left = outcome.claim
    return touch(job)
  elseif (outcome.commits or 0) > (job.claim == outcome.claim and job.commits or 0) then
    what = 'interrupted' -- Redis lost commits that this outcome rests on
  end
  if what == 'completed' and stop ~= 'delete' then
    stop = ''
    if outcome.result then
      call('SET', job_key(job, 'result'), outcome.result)
      job.result = true
    end
  end
  if what ~= 'unstarted' then
    job.runs, job.ran = (job.runs or 0) + 1, (job.ran or 0) + outcome.ran
    if what ~= 'completed' or is_kept(job) then
      log_event(job, { what = what, by = outcome.by, ran = outcome.ran, detail = outcome.error })
    end
  end
  end_claim(job, stop, function() NEXT_STEP[what](job, outcome) end)
end

local function settle_all()
  local reports, ids = cjson.decode(outcomes), {}
  for i, outcome in ipairs(reports) do
    ids[i] = outcome.id
  end
  load_jobs(ids)
  for i, entry in ipairs(call('HMGET', base .. 'running', unpack(ids))) do
    local claim, stop = split_claim(entry)
    if claim == reports[i].claim then
      settle(loaded[ids[i]], reports[i], stop)
    end
  end
end

local function next_due()
  local job = call('ZRANGE', base .. 'heads:due', 0, 0, 'WITHSCORES')[2]
  local gate = call('ZRANGE', base .. 'gates:due', 0, 0, 'WITHSCORES')[2]
  return math.min(tonumber(job) or math.huge, tonumber(gate) or math.huge)
end

local function promote()
  local time, room = int(now()), SLICE
  for _, gate in ipairs(call('ZRANGEBYSCORE', base .. 'gates:due', '-inf', time, 'LIMIT', 0, SLICE / 2)) do
    call('ZREM', base .. 'gates:due', gate)
    open_gate(gate)
  end
  local indexes = call('ZRANGEBYSCORE', base .. 'heads:due', '-inf', time, 'LIMIT', 0, SLICE / 4)
  for i, index in ipairs(indexes) do
    local share = math.ceil(room / (#indexes - i + 1))
    for _, job in ipairs(load_jobs(call('ZRANGEBYSCORE', base .. 'index:' .. index, '-inf', time, 'LIMIT', 0, share))) do
      room = room - 1
      if conflicts(job) then
        job.error = 'discarded: its concurrency limit was reached'
        finish(job, 'cancelled')
      else
        make_ready(job, job.due)
      end
    end
  end
  flush()
end

run_even_if_full()
local order, memo = sequence(id, seq)
local claimed, names, more, due = {}, '', true, 0
if order == 'repeat' then
  for job_id in string.gmatch(memo, '%S+') do
    if split_claim(call('HGET', base .. 'running', job_id)) == worker.claim then
      claimed[#claimed + 1] = job_id
    end
  end
  names, chores = table.concat(claimed, ' '), 1
elseif order then
  if #ARGV >= FIRST_PLAIN then
    complete_plain()
  end
  if outcomes ~= '' then
    settle_all()
  end
  flush()
  due = next_due()
  if due <= now() then
    promote()
    due = 0
  end
  claimed, more = claim_jobs(plan, want, worker)
  if flush() then
    due = 0
  end
  if #claimed > 0 then
    local entries = {}
    for i = 1, #claimed do
      entries[2 * i - 1], entries[2 * i] = claimed[i], worker.claim
    end
    variadic('HSET', base .. 'running', entries)
    call('ZADD', base .. 'leases', int(now() + lease), id)
    names = table.concat(claimed, ' ')
    remember(id, seq, names)
  end
  due = due == 0 and next_due() or due
end

return {
  order ~= 'next' and 1 or 0, -- a repeat too, since the answer that was lost may have told of a gap
  more and 1 or 0, chores, math.max(0, math.min(due - now(), 3600000)),
  names, #claimed > 0 and call('HMGET', base .. 'jobs', unpack(claimed)) or {},
}
