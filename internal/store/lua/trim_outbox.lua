-- Drops delivered messages. They stay for a while, in case the partition that took them fails over.
local partition, delivered, keep = ARGV[2], ARGV[3], tonumber(ARGV[4])
local outbox = base .. 'outbox:' .. partition

run_even_if_full()
local old = {}
local horizon = now() - ARGV[1] - keep -- stream IDs follow the server's own clock
for _, entry in ipairs(call('XRANGE', outbox, '-', delivered, 'COUNT', 2 * SLICE)) do
  if tonumber(string.match(entry[1], '^%d+')) > horizon then
    break
  end
  old[#old + 1] = entry[1]
end
variadic('XDEL', outbox, old)
-- The empty stream stays, because it remembers its last ID.
if call('XLEN', outbox) == 0 then
  call('SREM', base .. 'outboxes', partition)
end
return #old
