--use streams records gates followups states
-- Enqueues jobs of any sort.
local is_new, memo = is_new_call(req.stream, req.seq)
if not is_new then
  return reply{ refused = memo }
end

local refused = {}
for _, new in ipairs(req.jobs) do
  local job = cjson.decode(new.meta)
  local existing, merged = go.Again, false
  if not lost_pin(job) then
    existing, merged = create(new.id, job, new.payload)
  end
  if existing then
    refused[#refused + 1] = new.id .. ' ' .. (merged and go.Merged or '') .. existing
  end
end
flush()
memo = table.concat(refused, ' ')
remember(req.stream, req.seq, memo)
return reply{ refused = memo }
