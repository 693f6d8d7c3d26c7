-- Tells a record that scripts can work with from a damaged one, and saves what it can of the latter.
local FIELDS, NEEDS -- the shape of a record; for each state, the field that a job in it must have

-- These tables cost as much to make as several commands, and many calls read no record.
local function make_tables()
  FIELDS = go.RecordShape
  NEEDS = go.Needs
end

local type_of, each_field = type, pairs -- fits runs for every job that is read

-- Fields that the shape lacks may be a later release's.
local function fits(value, shape)
  if shape == 'whole' then
    return type_of(value) == 'number' and value % 1 == 0 and value < 1e14 and value > -1e14
  elseif type_of(shape) == 'string' then
    return type_of(value) == shape
  elseif type_of(value) ~= 'table' then
    return false
  end
  for name, field in each_field(value) do
    local inner = shape.each or shape[name]
    if inner and inner ~= type_of(field) and not fits(field, inner) then
      return false
    end
  end
  return true
end

local function is_name(text)
  return text and string.find(text, '^[^\t\n]+$')
end

local function is_whole(job)
  if not FIELDS then
    make_tables()
  end
  return fits(job, FIELDS) and is_name(job.k) and is_name(job.q)
    and (not job.s or job[NEEDS[job.s] or ''])
    and (not job.once or job.onceFor) and (not job.parent or #job.parent >= go.IDLength)
end

-- Picks out the fields that still read, so that the job's slot, keys and parent are not left waiting for it.
local function salvage(id, text)
  make_tables()
  local job, flat = {}, string.gsub(string.sub(text, 2), '%b{}', '')
  for name, shape in pairs(FIELDS) do
    local key = '"' .. name .. '":'
    local spelled = string.match(flat, key .. '(%b"")') or string.match(flat, key .. '(%b[])') or string.match(flat, key .. '([%w.+-]+)')
    local ok, value = pcall(cjson.decode, spelled or '')
    if ok and fits(value, shape) and (type(value) ~= 'table' or value[1]) then
      job[name] = value
    end
  end
  job.k, job.q = is_name(job.k) and job.k or '(unknown)', is_name(job.q) and job.q or '(unknown)'
  job.s = job.s and job[NEEDS[job.s] or ''] and job.s or nil
  job.once = job.onceFor and job.once
  job.parent = job.parent and #job.parent >= go.IDLength and job.parent or nil
  job.large = call('HEXISTS', base .. 'payloads', id) == 1 or nil
  job.slot, job.stored, job.logged = job.gate and true, true, true
  job.damaged, job.ended, job.error = true, nil, 'its record in Redis is damaged, so it cannot run: delete it, and enqueue it again'
  return job
end
