-- Publishes kinds, each given as name and definition. Unless told to replace, it only fills gaps.
local replace = ARGV[2] == '1'

run_even_if_full()
for i = 3, #ARGV, 2 do
  local old = call('HGET', base .. 'kinds', ARGV[i])
  if not old or replace and old ~= ARGV[i + 1] then
    call('HSET', base .. 'kinds', ARGV[i], ARGV[i + 1])
    call('HSET', base .. 'meta', 'review_gates', '-')
  end
end
return 0
