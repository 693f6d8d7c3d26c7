--use incidents
-- Sets one field of an incident. Replies with whether it exists.
run_even_if_full()
local incident = load_incident(ARGV[2])
if not incident then
  return 0
end
incident[ARGV[3]] = ARGV[4]
save_incident(incident)
return 1
