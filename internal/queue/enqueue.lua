--use streams records gates followups states
-- Enqueues jobs of any sort.
local is_new, memo = is_new_call(req.stream, req.seq)
if not is_new then
  return reply{ refused = memo }
end

local refused = {}
for _, new in ipairs(req.jobs) do
  local job = cjson.decode(new.meta)
  local existing = lost_pin(job) and go.Again or create(new.id, job, new.payload)
  if existing then
    refused[#refused + 1] = new.id .. ' ' .. existing
  end
end
flush()
memo = table.concat(refused, ' ')
remember(req.stream, req.seq, memo)
return reply{ refused = memo }
