-- A value that lapses is stored twice: with a TTL under its own name, where the first release looks for it,
-- and in a copy with none, which Redis cannot evict.

local function get_lapsing(name)
  local value = call('GET', key_of('', name))
  if value then
    return value
  end
  local lapses, copy = string.match(call('GET', key_of('lasting:', name)) or '', '^(%d+) (.*)$')
  return lapses and tonumber(lapses) > now() and copy
end

local function set_lapsing(name, value, lifetime)
  call('SET', key_of('', name), value, 'PX', int(lifetime))
  call('SET', key_of('lasting:', name), int(now() + lifetime) .. ' ' .. value)
  expire(key_of('lasting:', name), lifetime)
end

local function delete_lapsing(name)
  call('DEL', key_of('', name), key_of('lasting:', name))
end
