-- Replies with the ID, message and payload of an outbox's next entries, until it is overloaded. It reads few at
-- a time, since each may be that large.
local outbox, after = base .. 'outbox:' .. ARGV[2], ARGV[3]

local reply, count = {}, 1
while #reply / 3 < SLICE / 2 do
  local entries = call('XRANGE', outbox, '(' .. after, '+', 'COUNT', count)
  local large = false
  for _, entry in ipairs(entries) do
    local at, fields = #reply, entry[2]
    after, large = entry[1], large or #fields[4] > 50000
    reply[at + 1], reply[at + 2], reply[at + 3] = after, fields[2], fields[4]
    weigh(#fields[2] + #fields[4])
    if overloaded() then
      return reply
    end
  end
  if #entries < count then
    break
  end
  count = large and 1 or 4
end
return reply
