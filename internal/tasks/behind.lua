--use tasks
-- Reads some tasks.
return reply{ tasks = read_tasks(req.keys) }
