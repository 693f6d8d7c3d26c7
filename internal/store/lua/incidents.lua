--use incidents
-- Adds a worker's failures, grouped by cause, after the stream and sequence number.
local order = sequence(ARGV[2], ARGV[3])
if order and order ~= 'repeat' then
  for _, failures in ipairs(cjson.decode(ARGV[4])) do
    add_failures(failures)
  end
  trim_incidents()
end
return 0
