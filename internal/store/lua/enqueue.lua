--use records gates followups states
-- Enqueues jobs of any sort, each given as ID, fields and payload. Replies with 'ID existing' for
-- each job that another made needless, and 'ID again' for one that has lost its pin.
local order, memo = sequence(ARGV[2], ARGV[3])
if not order or order == 'repeat' then
  return memo
end
local duplicates = {}
for i = 4, #ARGV, 3 do
  local job = cjson.decode(ARGV[i + 1])
  local existing = lost_pin(job) and 'again' or create(ARGV[i], job, ARGV[i + 2])
  if existing then
    duplicates[#duplicates + 1] = ARGV[i] .. ' ' .. existing
  end
end
flush()
memo = table.concat(duplicates, ' ')
remember(ARGV[2], ARGV[3], memo)
return memo
