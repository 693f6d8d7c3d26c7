--use job_names
-- Publishes kinds. Unless told to replace, it only fills gaps. It notes the version at which a kind is first
-- seen, for the recurring tasks that were stored before it.
run_even_if_full()
for _, kind in ipairs(req.kinds) do
  local old = call('HGET', base .. 'kinds', kind.name)
  local latest = not old and is_first_version(kind.name) and cjson.decode(kind.definition).latest
  if latest then
    call('HSETNX', base .. 'kinds:first', kind.name, latest)
  end
  if not old or req.replace and old ~= kind.definition then
    call('HSET', base .. 'kinds', kind.name, kind.definition)
    review_all_gates()
  end
end
