-- A declaration is the tasks of one program. A version is one content of it, named by its digest.
local function load_declaration(name)
  return cjson.decode(call('HGET', base .. 'recurring:declarations', name) or '{"versions":{}}')
end

local function save_declaration(name, declaration)
  call('HSET', base .. 'recurring:declarations', name, cjson.encode(declaration))
end
