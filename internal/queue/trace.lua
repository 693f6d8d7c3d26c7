--use completions
-- Says what is known of an ID that had no record.
return reply{
  arrived = call('HEXISTS', base .. 'jobs', req.id) == 1,
  twin = call('HGET', base .. 'twins', req.id),
  completed = find_completion(req.id),
  admitted = call('ZSCORE', base .. 'admitted', req.id),
  admitted_through = tonumber(call('HGET', base .. 'meta', 'admitted_through')) or 0,
}
