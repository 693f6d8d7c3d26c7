--use incidents
-- Sets one field of an incident.
run_even_if_full()
local incident = load_incident(req.id)
if not incident then
  return reply{ exists = false }
end
incident[req.field] = req.value
save_incident(incident)
return reply{ exists = true }
