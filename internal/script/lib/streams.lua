-- The guard against a call that arrives twice, or late: see Sequence.
local STREAM_LIFE = 15 * 60 * 1000
local FAILED = '!' -- what a call that failed has remembered

local function watch_stream(stream, seq)
  call('ZADD', base .. 'streams', int(now() + STREAM_LIFE), stream .. ' ' .. seq)
end

-- Records call seq of a stream. Returns 'next', 'gap' (Redis lost earlier calls), or 'repeat' with
-- what the first copy remembered. Nil means that a later call has overtaken this one.
local function sequence(stream, seq)
  local key = key_of('stream:', stream)
  local last = call('SET', key, seq, 'GET')
  local last_seq = tonumber(last or 0) or string.match(last, '^%d+')
  local step = seq - last_seq
  on_failure(function() call('SET', key, step > 0 and seq .. ' ' .. FAILED or last) end)
  if not last then
    watch_stream(stream, seq)
  end
  if step > 0 then
    return step == 1 and 'next' or 'gap'
  end
  call('SET', key, last)
  return step == 0 and 'repeat' or nil, string.match(last, '^%d+ ?(.*)$')
end

-- Is sequence for a script whose repeat must not pass for a success if its first copy failed. Returns whether the
-- call is new, and else what it remembered.
local function is_new_call(stream, seq)
  local order, memo = sequence(stream, seq)
  if memo == FAILED then
    error('the first copy of this call failed')
  end
  return order and order ~= 'repeat', memo
end

local function remember(stream, seq, memo)
  call('SET', key_of('stream:', stream), seq .. ' ' .. memo)
end

-- A stream is listed with the last call that was seen, and goes if it has made none since.
local function forget_idle_streams()
  local entries = due_members(base .. 'streams', now(), go.Slice)
  for _, entry in ipairs(entries) do
    local stream, seen = string.match(entry, '^(%S+) (%d+)$')
    local last = string.match(call('GET', key_of('stream:', stream)) or seen, '^%d+')
    call('ZREM', base .. 'streams', entry)
    if last == seen then
      call('DEL', key_of('stream:', stream))
    else
      watch_stream(stream, last)
    end
  end
  return #entries == go.Slice
end
