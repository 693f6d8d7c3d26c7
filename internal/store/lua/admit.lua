--use records gates followups states
-- Enqueues jobs from a SQL outbox, each given as ID, fields and payload, unless the fence has moved.
if (call('HGET', base .. 'meta', 'receipt_fence') or '0') ~= ARGV[2] then
  return 0
end
for i = 3, #ARGV, 3 do
  local job = cjson.decode(ARGV[i + 1])
  if call('SADD', base .. 'receipts', ARGV[i]) == 1 then
    create(ARGV[i], job, ARGV[i + 2])
  end
end
flush()
return 1
