--use streams names completions
-- One call reports a worker's finished jobs, promotes those that are due, and claims more.

-- Lua makes every function anew in each call, which would double the cost of a small exchange of plain
-- jobs. So the rest are made only if they are needed.
local rich
local function need_rich()
  if not rich then
    --use records gates followups states outcomes chosen
    rich = {
      settle_all = settle_all, promote = promote, within_rates = within_rates, leave_slot = leave_slot, flush = flush,
      claim_chosen = claim_chosen,
      complete = function(job_id)
        local job = load_job(job_id)
        if job and not job.ended then
          end_claim(job, '', function() finish(job, go.Completed) end)
        end
      end,
      complete_in_full = function(report, stop)
        local job, outcome = load_job(report.id), cjson.decode('{' .. split_record(report.record)) -- they spell their fields alike
        outcome.what, outcome.claim, outcome.commits = go.EndCompleted, report.claim, report.commits
        return job and settle(job, outcome, stop)
      end,
      left_follow_ups = function() return left_follow_ups end,
    }
  end
  return rich
end

--use claims

local worker = { claim = req.stream .. '.' .. req.seq, kinds = req.kinds, rated = req.rated, takes_suspect = req.takes_suspect }
local first_plain, chosen_score = req.plain_ids.first, 0

-- Notes a job under each of its tags, to be taken off their lists together.
local function note_tags(tagged, job_id, tags)
  for i = 1, #tags do
    local ids = tagged[tags[i]]
    if ids then
      ids[#ids + 1] = job_id
    else
      tagged[tags[i]] = { job_id }
    end
  end
end

local function complete_plain()
  local entries = call('HMGET', base .. 'running', unpack(ARGV, first_plain))
  local keys = req.plain_keys ~= '' and cjson.decode(req.plain_keys)
  local gates, tags = keys and keys.gates, keys and keys.tags
  local held, size, done, tagged = entries, 0, 0, tags and {} -- a new table would have to grow, so IDs replace the entries
  for count, claim in string.gmatch(req.plain_claims, '(%d+) (%S+)') do
    for i = done + 1, done + count do
      local job_id = ARGV[first_plain + i - 1]
      if entries[i] == claim then
        size = size + 1
        held[size] = job_id
        if gates and gates[i] ~= '' then
          need_rich().leave_slot(gates[i], job_id)
        end
        if tags then
          note_tags(tagged, job_id, tags[i])
        end
      elseif split_claim(entries[i]) == claim then -- someone acted on it, which left a timeline
        need_rich().complete(job_id)
      end
    end
    done = done + count
  end
  for i = done, size + 1, -1 do
    held[i] = nil
  end
  variadic('HDEL', base .. 'running', held)
  note_completions(held)
  variadic('HDEL', base .. 'jobs', held)
  if tags then
    for tag, ids in pairs(tagged) do
      call('ZREM', key_of('tag:', tag), unpack(ids))
    end
  end
end

local left_trash = false

-- Stores the records that a worker has written for its plain jobs that completed with a summary.
local function complete_summarised()
  --use reports
  local ids = {}
  for i, report in ipairs(req.summarised) do
    ids[i] = report.id
  end
  local held, reports, finalised = {}, {}, {}
  for i, claim in ipairs(call('HMGET', base .. 'running', unpack(ids))) do
    local report = req.summarised[i]
    if finalised[report.index] == nil then -- a newer worker may have published a finaliser
      local rules = call('HGET', base .. 'kinds', string.match(report.index, '[^\t]*$'))
      finalised[report.index] = string.find(rules or '', '"finally":', 1, true) ~= nil
    end
    if claim == report.claim and not finalised[report.index] then
      held[#held + 1], reports[#held + 1] = report.id, report
    elseif split_claim(claim) == report.claim then -- someone acted on it, or it has a finaliser
      need_rich().complete_in_full(report, (select(2, split_claim(claim))))
    end
  end
  variadic('HDEL', base .. 'running', held)

  local ended, expires, records, indexes, total = int(now()), int(now() + REPORT_RETENTION), {}, {}, 0
  for i, report in ipairs(reports) do
    local entry, bytes = add_disposable(report.id, ended, #report.record, report.tags)
    records[2 * i - 1], records[2 * i] = report.id, '{"ended":' .. ended .. ',"entry":"' .. entry .. '",' .. report.record
    local members = indexes[report.index] or {}
    indexes[report.index], members[#members + 1], members[#members + 2], total = members, expires, report.id, total + bytes
  end
  call('HINCRBY', base .. 'meta', 'disposable_bytes', int(total))
  local function drop_commits()
    for _, report in ipairs(reports) do
      if report.commits > 0 then
        left_trash = drop_listed(progress_key(report, 'work')) or left_trash
        left_trash = drop_listed(progress_key(report, 'report')) or left_trash
      end
    end
  end
  variadic('HSET', base .. 'jobs', records)
  on_failure(drop_commits) -- no record leads to those keys now
  drop_commits()
  for index, members in pairs(indexes) do
    variadic('ZADD', key_of('index:', index), members)
    call('ZADD', heads_of(go.ByExpiry), 'LT', expires, index)
  end
end

local function next_due()
  local job = call('ZRANGE', heads_of(go.WhenDue), '0', '0', 'WITHSCORES')[2]
  local gate = call('ZRANGE', base .. 'gates:due', '0', '0', 'WITHSCORES')[2]
  local deadline = call('ZRANGE', base .. 'deadlines', '0', '0', 'WITHSCORES')[2]
  return math.min(tonumber(job) or math.huge, tonumber(gate) or math.huge, tonumber(deadline) or math.huge)
end

-- Redis keeps a hash of up to 512 short values as a list, which it searches for each job. So a large batch begins with
-- a long value, which its first claim replaces.
local function note_claims(claimed, claim)
  local entries = { unpack(ARGV, -2 * #claimed - 2, -1) } -- nils, so that it need not grow
  for i = 1, #claimed do
    entries[2 * i + 1], entries[2 * i + 2] = claimed[i], claim
  end
  entries[1], entries[2] = claimed[1], go.LongValue
  variadic('HSET', base .. 'running', entries, #claimed > 16 and 1 or 3, 2 * #claimed + 2)
end

local function exchange(may_claim)
  if #ARGV >= first_plain then
    complete_plain()
  end
  if req.summarised[1] then
    complete_summarised()
  end
  if req.outcomes ~= '' then
    need_rich().settle_all(req.outcomes)
  end
  if rich then
    rich.flush()
  end
  if req.lease > 0 then
    call('ZADD', base .. 'leases', int(now() + req.lease), worker_of(req.stream))
    if next_due() <= now() then
      need_rich().promote()
      rich.flush()
    end
  end
  local claimed, more
  local ahead = may_claim and req.ahead ~= '' and cjson.decode(req.ahead)
  if ahead and all_may_wait(ahead, worker) then
    claimed, more = claim_jobs(ahead.plan, ahead.want, worker)
  elseif req.chosen == '' or not may_claim then
    claimed, more = claim_jobs(req.plan, may_claim and req.want or 0, worker)
  else
    claimed, chosen_score = need_rich().claim_chosen(cjson.decode(req.chosen), worker.claim)
  end
  if rich then
    rich.flush()
  end
  note_claims(claimed, worker.claim)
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
local order, memo = sequence(req.stream, req.seq)
local claimed, more, due_in = {}, true, -1
if order == 'repeat' then
  claimed = still_claimed(memo)
elseif order then
  -- The writes that Redis lost may include the lease, and any worker would take back a job that has none.
  claimed, more = exchange(order ~= 'gap' or req.lease > 0)
end
local names = table.concat(claimed, ' ')
if names ~= '' and order ~= 'repeat' then
  remember(req.stream, req.seq, names)
end
if req.lease > 0 or rich or order == 'repeat' then
  due_in = math.max(0, math.min(next_due() - now(), 3600000))
end

return reply{
  gap = order ~= 'next', -- a repeat too, since the answer that was lost may have told of a gap
  more = more, follow_ups = left_trash or rich and rich.left_follow_ups() or order == 'repeat', next_due = due_in,
  chosen_score = chosen_score, ids = names, records = names ~= '' and call('HMGET', base .. 'jobs', unpack(claimed)) or {},
}
