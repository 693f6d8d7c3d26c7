-- Drops delivered messages. They stay for a while, in case the partition that took them fails over.
local outbox = key_of('outbox:', req.partition)
run_even_if_full()
local horizon = now() - skew() - req.keep -- stream IDs follow the server's own clock
local delivered = req.delivered
if req.keep == 0 then -- it is this partition's own, and a failover since the delivery may have undone that
  delivered = call('HGET', base .. 'inbox', int(tonumber(req.partition))) or go.FirstPosition
end
local time, number = string.match(delivered, '^(%d+)-(%d+)$')
local first_kept = req.keep > 0 and tonumber(time) > horizon and int(horizon + 1) .. '-0' or time .. '-' .. int(number + 1)
-- A limited trim removes only whole nodes of the stream.
local limit = 10 * go.Slice
if call('XTRIM', outbox, 'MINID', '~', first_kept, 'LIMIT', limit) > limit / 2 then
  return reply{ more = true }
end
call('XTRIM', outbox, 'MINID', first_kept)
-- The empty stream stays, because it remembers its last ID.
if call('XLEN', outbox) == 0 then
  call('SREM', base .. 'outboxes', req.partition)
end
return reply{ more = false }
