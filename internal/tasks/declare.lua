--use tasks declarations
-- Applies a slice of the version of a declaration that is in force.
run_even_if_full()
local declaration = load_declaration(req.name)
if declaration.current ~= req.digest or declaration.applied then
  return reply{}
end

for _, key in ipairs(req.dropped) do
  if call('SISMEMBER', key_of('recurring:declared:', req.name), key) == 1 then
    remove_task(key)
  end
end
for _, declared in ipairs(req.tasks) do
  local task = load_task(declared.key)
  if not task or (task.owner or req.name) == req.name then
    put_task(declared.key, declared.definition, req.name)
  end
end
if req.last then
  declaration.applied = true
  save_declaration(req.name, declaration)
end
