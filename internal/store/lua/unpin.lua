--use records keys
-- Replies with the job that holds an idempotency key here. If none does, it voids the pin that leads here, unless
-- the caller would share it, and replies with 'void' or 'shared'.
local key, void, share = ARGV[2], base .. 'void:' .. ARGV[3], ARGV[4] == '1'

run_even_if_full()
local holder = once_holder(key)
if holder then
  return holder
elseif share and call('EXISTS', void) == 0 then
  return 'shared'
end
call('SET', void, 1)
expire(void, STREAM_LIFE)
return 'void'
