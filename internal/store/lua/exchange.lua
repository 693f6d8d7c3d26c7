-- One call reports a worker's finished jobs, promotes those that are due, and claims more.
local id, seq, want, plan, outcomes = ARGV[2], ARGV[3], tonumber(ARGV[5]), ARGV[6], ARGV[10]
local worker = { claim = id .. '.' .. seq, kinds = ARGV[7], rated = ARGV[8], takes_suspect = ARGV[9] == '1' }
-- A quick exchange has no lease to renew, and does not look for what is due.
local lease = ARGV[4] ~= '0' and ARGV[4]
-- The plain jobs that completed come last, after a line 'count claim' for each run that shares a claim,
-- and a list of their limit keys if any has one.
local plain_claims, plain_gates, FIRST_PLAIN = ARGV[11], ARGV[12], 13

--use completions

-- Lua makes every function anew in each call, which would double the cost of a small exchange of plain
-- jobs. So the rest are made only if they are needed.
local rich
local function need_rich()
  if not rich then
--use records gates followups states outcomes
    rich = {
      settle_all = settle_all, promote = promote, within_rates = within_rates, leave_slot = leave_slot, flush = flush,
      complete = function(job_id)
        local job = load_job(job_id)
        if job and not job.ended then
          end_claim(job, '', function() finish(job, 'completed') end)
        end
      end,
      chores = function() return chores end,
    }
  end
  return rich
end

--use claims

local function complete_plain()
  local entries = call('HMGET', base .. 'running', unpack(ARGV, FIRST_PLAIN))
  local gates = plain_gates ~= '' and cjson.decode(plain_gates)
  local held, size, done = {}, 0, 0
  for count, claim in string.gmatch(plain_claims, '(%d+) (%S+)') do
    for i = done + 1, done + count do
      local job_id = ARGV[FIRST_PLAIN + i - 1]
      if entries[i] == claim then
        size = size + 1
        held[size] = job_id
        if gates and gates[i] ~= '' then
          need_rich().leave_slot(gates[i], job_id)
        end
      elseif split_claim(entries[i]) == claim then -- someone acted on it, which left a timeline
        need_rich().complete(job_id)
      end
    end
    done = done + count
  end
  variadic('HDEL', base .. 'running', held)
  variadic('HDEL', base .. 'jobs', held)
  note_completions(held)
end

local function next_due()
  local job = call('ZRANGE', base .. 'heads:due', '0', '0', 'WITHSCORES')[2]
  local gate = call('ZRANGE', base .. 'gates:due', '0', '0', 'WITHSCORES')[2]
  return math.min(tonumber(job) or math.huge, tonumber(gate) or math.huge)
end

local function exchange()
  if #ARGV >= FIRST_PLAIN then
    complete_plain()
  end
  if outcomes ~= '' then
    need_rich().settle_all(outcomes)
  end
  if rich then
    rich.flush()
  end
  if lease then
    call('ZADD', base .. 'leases', int(now() + lease), string.match(id, '^[^.]*'))
    if next_due() <= now() then
      need_rich().promote()
      rich.flush()
    end
  end
  local claimed, more = claim_jobs(plan, want, worker)
  if rich then
    rich.flush()
  end
  local entries, claim = {}, worker.claim
  for i = 1, #claimed do
    entries[2 * i - 1], entries[2 * i] = claimed[i], claim
  end
  variadic('HSET', base .. 'running', entries)
  return claimed, more
end

local function still_claimed(names)
  local claimed = {}
  for job_id in string.gmatch(names, '%S+') do
    if split_claim(call('HGET', base .. 'running', job_id)) == worker.claim then
      claimed[#claimed + 1] = job_id
    end
  end
  return claimed
end

run_even_if_full()
local order, memo = sequence(id, seq)
local claimed, more, due_in = {}, true, -1
if order == 'repeat' then
  claimed = still_claimed(memo)
elseif order then
  claimed, more = exchange()
end
local names = table.concat(claimed, ' ')
if names ~= '' and order ~= 'repeat' then
  remember(id, seq, names)
end
if lease or rich or order == 'repeat' then
  due_in = math.max(0, math.min(next_due() - now(), 3600000))
end

return {
  order ~= 'next' and 1 or 0, -- a repeat too, since the answer that was lost may have told of a gap
  more and 1 or 0, rich and rich.chores() or order == 'repeat' and 1 or 0, due_in,
  names, names ~= '' and call('HMGET', base .. 'jobs', unpack(claimed)) or {},
}
