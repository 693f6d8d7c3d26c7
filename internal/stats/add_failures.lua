--use streams incidents
-- Adds a worker's failures, grouped by cause.
local order = sequence(req.stream, req.seq)
if order and order ~= 'repeat' then
  for _, failures in ipairs(cjson.decode(req.failures)) do
    add_failures(failures)
  end
  trim_incidents()
end
