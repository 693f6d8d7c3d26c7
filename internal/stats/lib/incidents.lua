--use erase_marks
-- An incident is the failures of one kind with one cause. The most recent are kept.
local MAX_INCIDENTS, INCIDENT_AGE = 1000, 31 * 24 * 3600 * 1000
local incidents, incidents_by_time = base .. 'stats:incidents', base .. 'stats:incidents:order'

local function load_incident(id)
  local stored = call('HGET', incidents, id)
  return stored and cjson.decode(stored)
end

local function save_incident(incident)
  call('HSET', incidents, incident.id, cjson.encode(incident))
end

local function add_failures(failures)
  local incident = load_incident(failures.id)
  if incident then
    incident.count, incident.error = incident.count + failures.count, failures.error
    for _, id in ipairs(incident.samples) do
      if #failures.samples < go.IncidentSamples and not failures.owners[id] then
        table.insert(failures.samples, id)
        failures.owners[id] = incident.owners and incident.owners[id]
      end
    end
    incident.samples, incident.owners = failures.samples, failures.owners
    if incident.status == 'closed' then
      incident.status, incident.reopened = 'open', (incident.reopened or 0) + 1
    end
  else
    incident = failures
    incident.first, incident.status = now(), 'open'
  end
  incident.last = now()
  save_incident(incident)
  call('ZADD', incidents_by_time, int(now()), incident.id)
end

local function trim_incidents()
  local old = call('ZCOUNT', incidents_by_time, '-inf', int(now() - INCIDENT_AGE))
  old = math.max(old, call('ZCARD', incidents_by_time) - MAX_INCIDENTS)
  local ids = old > 0 and call('ZRANGE', incidents_by_time, 0, math.min(old, go.Slice) - 1) or {}
  variadic('HDEL', incidents, ids)
  variadic('ZREM', incidents_by_time, ids)
end
