--use tasks declarations
-- Notes that a process has a version of a declaration, as each does once a second, and decides which is in force.
local LAPSE, MAX_VERSIONS = 10000, 20
run_even_if_full()

local declaration, digest = load_declaration(req.name), req.digest
local versions = declaration.versions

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

local current, watched = versions[declaration.current or ''], watched_since()
local started = req.started > 0 and req.started or math.max(now(), current and current.since + 1 or 0)
if not versions[digest] then
  forget_stalest_version()
  versions[digest] = { born = started, since = started }
end
local own = versions[digest]
own.held = now()
-- A later version takes over at once. An earlier one is a straggler, unless its process started after
-- the current one came in and nobody holds that any longer: then it is a rollback.
if not current or own.born > current.born
  or own ~= current and started > current.since and now() - math.max(current.held, watched) > LAPSE then
  declaration.current, declaration.applied, own.since = digest, nil, math.max(own.since, started)
end
save_declaration(req.name, declaration)
return reply{ started = started, in_force = declaration.current == digest, applied = declaration.applied }
