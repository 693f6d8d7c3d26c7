--use records gates followups states actions
-- Applies one action to the jobs listed. Replies with a line for each that it got to: empty, or why it was refused.
local stream, name, actor, due = ARGV[2], ARGV[3], ARGV[4], tonumber(ARGV[5])

run_even_if_full()
local order, memo = sequence(stream, '1')
if order == 'repeat' then
  return memo
end
local refusals = {}
for i = 6, #ARGV do
  refusals[i - 5] = act(ARGV[i], name, actor, due) or ''
  if overloaded() then
    break
  end
end
flush()
if chores == 1 then
  signal('chores')
end
memo = table.concat(refusals, '\n')
remember(stream, '1', memo)
return memo
