-- A slot that a loop has given up goes to the tenant that it was taken for, whoever's turn it is.

-- Returns the first job of a tenant in a lane, from a score on and within its priority, and that job's score.
local function find_chosen(choice)
  local PAGE, key, last = 16, base .. 'index:' .. choice.index, rank(choice.priority, go.RankBand - 1)
  for from = 0, go.ContenderDepth - 1, PAGE do
    local page = call('ZRANGEBYSCORE', key, int(choice.score), last, 'WITHSCORES', 'LIMIT', from, PAGE)
    for i = 1, #page, 2 do
      local job = load_job(page[i])
      if job and not job.s and not is_running(job.id) and (tenant_of(job) or go.TenantMark) == go.TenantMark .. choice.tenant then
        return job, tonumber(page[i + 1])
      end
    end
    if #page < 2 * PAGE then
      return nil
    end
  end
end

-- Returns a list of at most one ID, and its score.
local function claim_chosen(choice, claim)
  local job, score = find_chosen(choice)
  if not job or call('SISMEMBER', base .. 'queues:paused', job.q) == 1 then
    return {}, 0
  end
  give_up_turn(job)
  call('ZREM', base .. 'index:' .. choice.index, job.id)
  refresh_head(choice.index)
  return within_rates({ job.id }, claim), score
end
