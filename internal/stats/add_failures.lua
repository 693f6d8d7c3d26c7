--use streams incidents
-- Adds a worker's failures, grouped by cause.
local order = sequence(req.stream, req.seq)
if order and order ~= 'repeat' then
  for _, failures in ipairs(cjson.decode(req.failures)) do
    drop_erased_samples(failures, true)
    if failures.samples[1] then
      add_failures(failures)
    end
  end
  trim_incidents()
end
