-- Every script starts here. KEYS[1] is the partition's key prefix and ARGV[1] moves the clock.
local base, call = KEYS[1], redis.call

-- Spreads out the arguments that did not fit in the request: see arguments.go.
if #ARGV == go.MaxValues then
  local args, byte, sub = ARGV, string.byte, string.sub
  local packed, count, at = args[go.MaxValues], go.MaxValues - 1, 0
  while at < #packed do
    local a, b, c, d = byte(packed, at + 1, at + 4)
    local last = at + 4 + ((a * 256 + b) * 256 + c) * 256 + d
    count = count + 1
    args[count] = sub(packed, at + 5, last)
    at = last
  end
end

-- Returns a key whose name is not a constant, as Partition.Key spells it: see braces.go.
local function key_of(sort, name)
  if string.find(name, '}', 1, true) and not KEYS[3] then
    name = string.gsub(name, '}', go.EscapedBrace)
  end
  return base .. sort .. name
end

-- Returns the text that a part of a key was made from.
local function unescaped(part)
  return (string.gsub(part, go.EscapedBrace, '}'))
end

-- Copying payloads is bounded in bytes as well. A script that loops over jobs stops once it is overloaded.
local copied = 0
local function weigh(bytes)
  copied = copied + bytes
end
local function overloaded()
  return copied > 5e5
end

-- How far a test has moved the clock.
local function skew()
  return tonumber(ARGV[1])
end

local clock
local function now()
  if not clock then
    local time = call('TIME')
    clock = time[1] * 1000 + math.floor(time[2] / 1000) + ARGV[1]
  end
  return clock
end

-- Lua's own conversion keeps 14 digits.
local function int(number)
  return string.format('%d', number)
end

-- Calls a variadic command in chunks that fit Lua's stack. Chunks are even, so pairs stay whole.
local function variadic(command, key, values, first, last)
  last = last or #values
  for i = first or 1, last, 1000 do
    call(command, key, unpack(values, i, last - i > 999 and i + 999 or last))
  end
end

local function signal(message)
  call('PUBLISH', base .. 'signals', message)
end

-- A full Redis judges a script by its first write. This one frees memory, so the script runs.
local function run_even_if_full()
  call('DEL', base)
end

-- Has the sweep remove a key after a time. A TTL would let a full Redis evict it sooner.
local function expire(key, lifetime)
  redis.pcall('PERSIST', key) -- the first release may have given it one, and its users may lack this permission
  call('ZADD', base .. 'expiries', int(now() + lifetime), key)
end

-- Returns the first members of a sorted set whose scores are times up to the one given.
local function due_members(key, time, count)
  return call('ZRANGEBYSCORE', key, '-inf', int(time), 'LIMIT', 0, count)
end

-- Does one slice of what expire asked for, and returns whether more is left.
local function expire_keys()
  local keys = due_members(base .. 'expiries', now(), go.Slice)
  if #keys > 0 then
    call('UNLINK', unpack(keys))
    variadic('ZREM', base .. 'expiries', keys)
  end
  return #keys == go.Slice
end

local function stamp(partitions)
  if call('HSETNX', base .. 'meta', 'format', go.Format) == 1 and not KEYS[3] then
    call('HSET', base .. 'meta', 'braces', 'escaped')
  end
  call('HSETNX', base .. 'meta', 'partitions', partitions)
end
