--use tasks
-- Reads some of the tasks in a range of keys.
local keys = call('ZRANGEBYLEX', TASK_KEYS, req.from, req.to, 'LIMIT', 0, req.limit)
return reply{ now = now(), total = call('ZCARD', TASK_KEYS), tasks = read_tasks(keys) }
