-- A slot that a loop has given up goes to the tenant that it was taken for, whoever's turn it is.

-- Returns the first job of a tenant among the first few of a lane between two scores, and that job's score.
local function find_of_tenant(tenant, index, from, to)
  local PAGE = 16
  for skipped = 0, go.ContenderDepth - 1, PAGE do
    local page = call('ZRANGEBYSCORE', key_of('index:', index), int(from), int(to), 'WITHSCORES', 'LIMIT', skipped, PAGE)
    for i = 1, #page, 2 do
      local job = load_job(page[i])
      if job and not job.s and not is_running(job.id) and (tenant_of(job) or go.TenantMark) == go.TenantMark .. tenant then
        return job, tonumber(page[i + 1])
      end
    end
    if #page < 2 * PAGE then
      return nil
    end
  end
end

-- Returns the job that follows one of its tenant, and its score. Mostly that is a turn later, in any lane.
local function find_successor(job, score, choice, last)
  local turn = score + turn_length(job)
  for _, lane in ipairs(lanes_of(job.q, choice.index)) do
    local found, at = find_of_tenant(choice.tenant, lane.index, turn - 2, turn + 2)
    if found then
      return found, at
    end
  end
  return find_of_tenant(choice.tenant, choice.index, score, last)
end

-- A tenant's jobs may have moved forward since a worker looked.
local function first_score(queue, taker)
  local first = load_job(call('HGET', firsts_key(queue), taker) or '')
  return first and tonumber(call('ZSCORE', key_of('index:', ready_index(first)), first.id)) or math.huge
end

-- Returns a list of at most one ID, and the score from which to look for the next.
local function claim_chosen(choice, claim)
  local last = tonumber(rank(choice.priority, go.RankBand - 1))
  local taker = turn_taker(choice.tenant ~= '' and go.TenantMark .. choice.tenant or nil, choice.priority)
  local job, score = find_of_tenant(choice.tenant, choice.index, math.min(choice.score, first_score(choice.queue, taker)), last)
  if not job or call('SISMEMBER', base .. 'queues:paused', job.q) == 1 then
    return {}, 0
  end
  call('ZREM', key_of('index:', choice.index), job.id)
  refresh_head(choice.index)

  -- The jobs that were passed over stay at the front, so the tenant's next is ever further from it.
  local successor, at = find_successor(job, score, choice, last)
  if successor and is_fair(job.q) then
    call('HSET', firsts_key(job.q), taker, successor.id)
    give_up_turn(job)
  elseif tonumber(call('ZSCORE', turns_key(job.q), taker .. choice.index) or score) < score + 1 then
    call('ZREM', turns_key(job.q), taker .. choice.index)
  end
  return within_rates({ job.id }, claim), successor and ready_index(successor) == choice.index and at or score
end
