--use records gates followups states erase_places
-- Keeps a tag marked, asks for places to be cleared, and says whether the sweep has yet to do what was asked by a time.
run_even_if_full()
local was_marked = mark_tag(req.tag, req.length)
for _, place in ipairs(req.places) do
  ask_to_clear(place)
end
local _, since = next_place()
return reply{
  was_marked = was_marked, now = now(),
  clearing = since and (req.asked_by == 0 or since <= req.asked_by),
  sweeping = call('EXISTS', base .. 'trash', base .. 'cascades', WALKS) > 0,
}
