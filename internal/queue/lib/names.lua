-- How lanes and claims are named. It is all that the scripts need for plain jobs: see job_names for the rest.

-- Each index is listed, with its first score, among the heads of its state's exit. Ready ones are listed by queue.
local function heads_of(exit)
  return key_of('heads:', exit)
end

local function ready_heads(queue)
  return key_of('heads:' .. go.ByClaim .. ':', queue)
end

-- An entry of the running hash is a claim, then a stop request if there is one.
local function split_claim(entry)
  return string.match(entry or '', '^(%S*) ?(.*)$')
end

local function worker_of(claim)
  return (string.match(claim, '^[^.]*'))
end

-- A ready job's score: priority, then whether it was handed back, then arrival.
local function rank(priority, since, front)
  return int(since - (2 * priority + (front and 1 or 0)) * go.RankBand)
end

-- Tells idle workers that an empty ready index has jobs again.
local function announce(queue, index)
  call('SADD', base .. 'queues', queue)
  signal(index)
end
