local selection, unconfirmed = key_of('selection:', req.id), base .. 'selections'

local function keep_for_a_while(key)
  expire(key, 15 * 60 * 1000)
end
