-- Drops delivered messages, and replies with whether more may be left. They stay for a while, in case the
-- partition that took them fails over.
local partition, delivered, keep = ARGV[2], ARGV[3], tonumber(ARGV[4])
local outbox = base .. 'outbox:' .. partition

run_even_if_full()
local horizon = now() - ARGV[1] - keep -- stream IDs follow the server's own clock
local time, number = string.match(delivered, '^(%d+)-(%d+)$')
local first_kept = keep > 0 and tonumber(time) > horizon and int(horizon + 1) .. '-0' or time .. '-' .. int(number + 1)
-- A limited trim removes only whole nodes of the stream.
local limit = 10 * SLICE
if call('XTRIM', outbox, 'MINID', '~', first_kept, 'LIMIT', limit) > limit / 2 then
  return 1
end
call('XTRIM', outbox, 'MINID', first_kept)
-- The empty stream stays, because it remembers its last ID.
if call('XLEN', outbox) == 0 then
  call('SREM', base .. 'outboxes', partition)
end
return 0
