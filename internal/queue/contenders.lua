--use records gates claims
-- Lists the ready jobs that a worker could start if it had a slot, from the first few of each lane and the
-- first of each tenant.
run_even_if_full()
local worker, contenders, listed, allowed = { kinds = req.kinds, rated = '' }, {}, {}, {}

local function within_allowance(job)
  if not spends_rate(job) then
    return true
  end
  allowed[job.rate] = (allowed[job.rate] or allowance(job.rate, rules_of(job))) - 1
  return allowed[job.rate] >= 0
end

local function can_start(job)
  return not job.s and (job.slot or not job.gate) and within_allowance(job)
end

local function list(job, index, score)
  local tenant = string.sub(tenant_of(job) or '', #go.TenantMark + 1)
  local line = tenant .. '\n' .. job.q .. '\n' .. (job.p or 0)
  if not listed[job] and (listed[line] or 0) < req.most and can_start(job) then
    listed[job], listed[line] = true, (listed[line] or 0) + 1
    contenders[#contenders + 1] = {
      id = job.id, index = index, score = tonumber(score), queue = job.q,
      tenant = tenant, weight = job.weight or 1, priority = job.p or 0, ready = job.ready or 0, listed = now(),
    }
  end
end

local lanes, is_open = {}, {}
for _, queue in ipairs(req.queues) do
  for _, lane in ipairs(open_lanes(queue, 16, worker)) do
    lanes[#lanes + 1], is_open[lane.index], is_open[queue] = lane, true, true
  end
end
local last, depth = rank(req.lowest, go.RankBand - 1), math.max(math.floor(2 * go.ContenderDepth / math.max(#lanes, 2)), 8)
for _, lane in ipairs(lanes) do
  local page = call('ZRANGEBYSCORE', key_of('index:', lane.index), '-inf', last, 'WITHSCORES', 'LIMIT', 0, depth)
  for i = 1, #page, 2 do
    local job = load_job(page[i])
    if job then
      list(job, lane.index, page[i + 1])
    end
  end
end
for _, queue in ipairs(req.queues) do
  for _, job in ipairs(is_open[queue] and first_jobs(queue, go.ContenderDepth / 4) or {}) do
    local score = is_open[ready_index(job)] and call('ZSCORE', key_of('index:', ready_index(job)), job.id)
    if score then
      list(job, ready_index(job), score)
    end
  end
end
return reply{ contenders = contenders }
