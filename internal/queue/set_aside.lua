--use records gates followups states
-- Makes jobs dead whose records are damaged, unless those have changed since they were read.
run_even_if_full()
for _, damaged in ipairs(req.jobs) do
  if loaded[damaged.id] == nil and call('HGET', base .. 'jobs', damaged.id) == damaged.record then
    parse(damaged.id, damaged.record, true)
  end
end
flush()
