--use streams records keys
-- Looks for the job that holds an idempotency key here. If none does, it voids the pin that leads here, unless
-- the caller would share it.
local void = key_of('void:', req.token)
run_even_if_full()
local holder = once_holder(req.key)
if holder then
  return reply{ holder = holder }
elseif req.share and call('EXISTS', void) == 0 then
  return reply{ holder = '', shared = true }
end
call('SET', void, 1)
expire(void, STREAM_LIFE)
return reply{ holder = '' }
