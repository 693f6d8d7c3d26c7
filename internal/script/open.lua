-- Replies with what this one is stamped with.
if req.stamp then
  run_even_if_full()
  stamp(req.partitions)
end
local stored = call('HMGET', base .. 'meta', 'format', 'partitions', 'braces')
return reply{ format = stored[1], partitions = stored[2], escapes_braces = stored[3] }
