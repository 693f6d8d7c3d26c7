-- Reads an outbox's next entries, until it is overloaded. It reads few at a time, since each may be that large.
local outbox, after = key_of('outbox:', req.partition), req.after
local entries, count = {}, 1
while #entries < go.Slice / 2 do
  local read = call('XRANGE', outbox, '(' .. after, '+', 'COUNT', count)
  local large = false
  for _, entry in ipairs(read) do
    local message, payload = entry[2][2], entry[2][4]
    after, large = entry[1], large or #payload > 50000
    entries[#entries + 1] = { position = after, message = message, payload = payload }
    weigh(#message + #payload)
    if overloaded() then
      return reply{ entries = entries }
    end
  end
  if #read < count then
    break
  end
  count = large and 1 or 4
end
return reply{ entries = entries }
