-- Every script starts here. KEYS[1] is the partition's key prefix and ARGV[1] moves the clock.
local base, call = KEYS[1], redis.call

-- SLICE bounds the jobs that one step of a script moves, so that none holds Redis for long.
local SLICE = 200

-- Copying payloads is bounded in bytes as well. A script that loops over jobs stops once it is overloaded.
local copied = 0
local function weigh(bytes)
  copied = copied + bytes
end
local function overloaded()
  return copied > 5e5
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

local STREAM_LIFE = 15 * 60 * 1000
local function watch_stream(stream, seq)
  call('ZADD', base .. 'streams', int(now() + STREAM_LIFE), stream .. ' ' .. seq)
end

-- Records call seq of a stream. Returns 'next', 'gap' (Redis lost earlier calls), or 'repeat' with
-- what the first copy remembered. Nil means that a later call has overtaken this one.
local function sequence(stream, seq)
  local key = base .. 'stream:' .. stream
  local last = call('SET', key, seq, 'GET')
  if not last then
    last = '0'
    watch_stream(stream, seq)
  end
  local last_seq, memo = string.match(last, '^(%d+) ?(.*)$')
  local step = seq - last_seq
  if step > 0 then
    return step == 1 and 'next' or 'gap'
  end
  call('SET', key, last)
  return step == 0 and 'repeat' or nil, memo
end

local function remember(stream, seq, memo)
  call('SET', base .. 'stream:' .. stream, seq .. ' ' .. memo)
end

-- An entry of the running hash is a claim, then a stop request if there is one.
local function split_claim(entry)
  return string.match(entry or '', '^(%S*) ?(.*)$')
end

-- A ready job's score: priority, then whether it was handed back, then arrival.
local function rank(priority, since, front)
  return int(since - priority * 1e13 - (front and 5e12 or 0))
end

-- Tells idle workers that an empty ready index has jobs again.
local function announce(queue, index)
  call('SADD', base .. 'queues', queue)
  signal(index)
end
