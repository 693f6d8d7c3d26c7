-- Publishes kinds, each given as name and definition. Unless told to replace, it only fills gaps.
-- It notes the version at which a kind is first seen, for the recurring tasks that were stored before it.
local replace = ARGV[2] == '1'

run_even_if_full()
for i = 3, #ARGV, 2 do
  local old = call('HGET', base .. 'kinds', ARGV[i])
  local latest = not old and not string.find(ARGV[i], '\31', 1, true) and cjson.decode(ARGV[i + 1]).latest
  if latest then
    call('HSETNX', base .. 'kinds:first', ARGV[i], latest)
  end
  if not old or replace and old ~= ARGV[i + 1] then
    call('HSET', base .. 'kinds', ARGV[i], ARGV[i + 1])
    call('HSET', base .. 'meta', 'review_gates', '-')
  end
end
return 0
