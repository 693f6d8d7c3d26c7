--use records gates claims
-- Lists the ready jobs that a worker could start if it had a slot, from the first few of each lane.
local worker, contenders, listed, allowed = { kinds = req.kinds, rated = '' }, {}, {}, {}

local function within_allowance(job)
  local rules = rules_of(job)
  if not (rules.rate and job.rate) then
    return true
  end
  allowed[job.rate] = (allowed[job.rate] or allowance(job.rate, rules)) - 1
  return allowed[job.rate] >= 0
end

local function can_start(job)
  return not job.s and (job.slot or not job.gate) and within_allowance(job)
end

local function list_lane(index, depth)
  local page = call('ZRANGEBYSCORE', base .. 'index:' .. index, '-inf', rank(req.lowest, go.RankBand - 1), 'WITHSCORES', 'LIMIT', 0, depth)
  for i = 1, #page, 2 do
    local job = load_job(page[i])
    local tenant = job and string.sub(tenant_of(job) or '', #go.TenantMark + 1)
    if job and (listed[tenant] or 0) < req.most and can_start(job) then
      listed[tenant] = (listed[tenant] or 0) + 1
      contenders[#contenders + 1] = {
        id = job.id, index = index, score = tonumber(page[i + 1]), queue = job.q,
        tenant = tenant, weight = job.weight or 1, priority = job.p or 0, since = job.ready or 0,
      }
    end
  end
end

local lanes = {}
for _, queue in ipairs(req.queues) do
  for _, lane in ipairs(open_lanes(queue, 16, worker)) do
    lanes[#lanes + 1] = lane
  end
end
for _, lane in ipairs(lanes) do
  list_lane(lane.index, math.max(math.floor(2 * go.ContenderDepth / math.max(#lanes, 2)), 8))
end
return reply{ now = now(), contenders = contenders }
