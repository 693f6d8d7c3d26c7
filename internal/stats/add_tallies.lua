--use streams
-- Adds a worker's tallies to the present period of each length.
local order = sequence(req.stream, req.seq)
if not order or order == 'repeat' then
  return reply{}
end

local fields, tallies = {}, {}
for i, tally in ipairs(req.tallies) do
  fields[i], tallies[i] = tally.field, cjson.decode(tally.cells)
end
for _, period in ipairs(req.periods) do
  local key = key_of('stats:', period.step .. ':' .. int(math.floor(now() / period.step)))
  local stored, sums = call('HMGET', key, unpack(fields)), {}
  for i, tally in ipairs(tallies) do
    local sum = stored[i] and cjson.decode(stored[i]) or {}
    for cell, count in pairs(tally) do
      sum[cell] = (sum[cell] or 0) + count
    end
    sums[2 * i - 1], sums[2 * i] = fields[i], cjson.encode(sum)
  end
  call('HSET', key, unpack(sums))
  expire(key, period.lifetime)
end
