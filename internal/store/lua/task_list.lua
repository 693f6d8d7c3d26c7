--use tasks
-- Replies with the time, the number of tasks, and some of those in a range of keys.
local keys = call('ZRANGEBYLEX', TASK_KEYS, ARGV[2], ARGV[3], 'LIMIT', 0, ARGV[4])
return { now(), call('ZCARD', TASK_KEYS), read_tasks(keys) }
