--use records gates followups states
-- Makes dead the jobs whose records a reader could not decode, each given as ID and the record as it was read.
run_even_if_full()
for i = 2, #ARGV, 2 do
  if loaded[ARGV[i]] == nil and call('HGET', base .. 'jobs', ARGV[i]) == ARGV[i + 1] then
    parse(ARGV[i], ARGV[i + 1], true)
  end
end
flush()
return 0
