--use tasks
-- Keeps the tasks that a program declares. A version is one content of the declaration. Every
-- process holds its own version once a second, and one whose version is in force but not yet
-- applied follows with put, remove and applied.
local action, name, digest = ARGV[2], ARGV[3], ARGV[4]
local LAPSE, MAX_VERSIONS = 10000, 20

run_even_if_full()
local declaration = cjson.decode(call('HGET', base .. 'recurring:declarations', name) or '{"versions":{}}')
local versions = declaration.versions

local function save()
  call('HSET', base .. 'recurring:declarations', name, cjson.encode(declaration))
end

local function forget_stalest_version()
  local count, stalest = 0, nil
  for other, version in pairs(versions) do
    count = count + 1
    if other ~= declaration.current and (not stalest or version.held < versions[stalest].held) then
      stalest = other
    end
  end
  if count >= MAX_VERSIONS then
    versions[stalest] = nil
  end
end

-- A later version takes over at once. An earlier one is a straggler, unless its process started after
-- the current one came in and nobody holds that any longer: then it is a rollback.
local function hold(started)
  local current, watched = versions[declaration.current or ''], watched_since()
  started = started > 0 and started or math.max(now(), current and current.since + 1 or 0)
  if not versions[digest] then
    forget_stalest_version()
    versions[digest] = { born = started, since = started }
  end
  local own = versions[digest]
  own.held = now()
  if not current or own.born > current.born
    or own ~= current and started > current.since and now() - math.max(current.held, watched) > LAPSE then
    declaration.current, declaration.applied, own.since = digest, nil, math.max(own.since, started)
  end
  save()
  return { started, declaration.current == digest and 1 or 0, declaration.applied and 1 or 0 }
end

if action == 'hold' then
  return hold(tonumber(ARGV[5]))
elseif declaration.current ~= digest or declaration.applied then
  return 0
elseif action == 'put' then
  for i = 5, #ARGV, 2 do
    local task = load_task(ARGV[i])
    if not task or (task.owner or name) == name then
      put_task(ARGV[i], ARGV[i + 1], name)
    end
  end
elseif action == 'remove' then
  for i = 5, #ARGV do
    if call('SISMEMBER', base .. 'recurring:declared:' .. name, ARGV[i]) == 1 then
      remove_task(ARGV[i])
    end
  end
else
  declaration.applied = true
  save()
end
return 1
