--use completions
-- Says what is known of an ID that has no record: the twin that it was dropped for, whether it completed, whether
-- it came from a SQL outbox lately, and the time up to which that outbox has no more to give.
local id = ARGV[2]
return {
  call('HEXISTS', base .. 'jobs', id), call('HGET', base .. 'twins', id) or '', find_completion(id) and 1 or 0,
  call('ZSCORE', base .. 'admitted', id) and 1 or 0, tonumber(call('HGET', base .. 'meta', 'admitted_through')) or 0,
}
