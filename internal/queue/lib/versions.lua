-- From its second version on, a kind's stored name ends in the version, so that only workers which know it
-- claim its jobs. While there are none, such a job takes no slot of its limit, where it would hold up others.
local served = {}

local function is_served(kind)
  if served[kind] == nil then
    served[kind] = is_first_version(kind) or call('ZSCORE', base .. 'versions', kind) ~= false
  end
  return served[kind]
end

local function goes_without_slot(job)
  return not (is_served(job.k) or job.progressed or rules_of(job).strict or rules_of(job).discard)
end
