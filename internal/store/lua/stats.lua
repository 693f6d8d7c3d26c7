-- Adds a worker's tallies to the present period of each resolution. After the stream and sequence number
-- come the count of resolutions, the step and lifetime of each, then each field and its tally.
local order = sequence(ARGV[2], ARGV[3])
if not order or order == 'repeat' then
  return 0
end

local first_tally = 5 + 2 * ARGV[4]
local fields, tallies = {}, {}
for i = first_tally, #ARGV, 2 do
  fields[#fields + 1], tallies[#tallies + 1] = ARGV[i], cjson.decode(ARGV[i + 1])
end

for at = 5, first_tally - 1, 2 do
  local key = base .. 'stats:' .. ARGV[at] .. ':' .. int(math.floor(now() / ARGV[at]))
  local stored, sums = call('HMGET', key, unpack(fields)), {}
  for i, tally in ipairs(tallies) do
    local sum = stored[i] and cjson.decode(stored[i]) or {}
    for cell, count in pairs(tally) do
      sum[cell] = (sum[cell] or 0) + count
    end
    sums[2 * i - 1], sums[2 * i] = fields[i], cjson.encode(sum)
  end
  call('HSET', key, unpack(sums))
  expire(key, ARGV[at + 1])
end
return 0
