-- Replies with the format and the number of partitions that this one is stamped with.
if req.stamp then
  run_even_if_full()
  stamp(req.partitions)
end
local stored = call('HMGET', base .. 'meta', 'format', 'partitions')
return reply{ format = stored[1], partitions = stored[2] }
