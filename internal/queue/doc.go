// Package queue is the keys and scripts of jobs. Each operation is a .go file with its request and reply,
// beside the .lua file of the same name. What scripts share is in lib, where each change of a job's state is
// one function of states.lua. Package job has the table of states, and package script the rules for scripts.
//
// # Keys
//
// A tab joins the parts of a name, since users' names cannot hold one.
//
//	kinds, kinds:first    hash    [job.StoredKind] → its published [job.Kind]; kind → the version it was first seen at
//	jobs                  hash    ID → [job.Meta] as JSON, newline, payload (headers, newline, arguments)
//	payloads              hash    ID → payload, when over 2 KiB, so that Lua never copies it
//	index:STATE QUEUE KIND  zset  the jobs in a state other than running, in the order they leave it
//	heads:EXIT            zset    index → its first score; for each [job.Exit], and for ready jobs by queue
//	running               hash    ID → claim, then any request to stop
//	leases, workers       zset, hash  worker → when its lease lapses, and what it says of itself
//	workers:left          zset    what workers that stopped in good order served → when one last did
//	queues, queues:paused  set    queues with ready jobs lately, and paused ones
//	gates, gates:due      zset    limit and rate keys in use, and when to look at one again
//	holders:G, waiters:G, starts:G  a gate's slots, its line, and its recent starts
//	versions              zset    stored kind → until when a live worker knows that version
//	unique, once:K        hash, string  unique, debounce and idempotency keys → ID
//	pins, pins:due, void:T  which partition may hold an idempotency key: see pin.go
//	completions, completions:TIME  zset, set  the IDs of jobs that completed lately and were not kept
//	disposables           stream  "ID ended bytes" of the completed jobs that may go early, by age
//	doomed                zset    "ID.generation" of the parents whose descendants are being cancelled
//	tag:T                 zset    the IDs with a tag, or of a tenant: see [job.TenantMark]
//	tenants:paused, walks  set, hash  paused tenants, and how far a change has gone through a tenant's jobs
//	fair                  zset    the queues in which tenants take turns, by when one last did
//	turns:L, clock:L      zset, hash  in a queue or at a gate, each tenant's last turn, and the turn it has reached
//	firsts:Q              hash    each tenant's first ready job in a queue, as far as known
//	promises              zset    in the first partition, the slots that loops have been asked for: see promise.go
//	deadlines             zset    the ID of a waiting job → when to wake it: see lib/waits.lua
//	erased                zset    marks: deleted jobs' IDs, and the digests of tags that are being erased
//	erased:places, erased:places:current  zset, hash  the places to clear of what is marked, and the one under way
//	deleted               stream  the jobs with saved progress that were deleted in the last day, for their SQL rows
//	outbox:P, outboxes, inbox  follow-ups for partition P, and how far each source was applied here
//	receipts              set     jobs created from a SQL outbox that may still offer them again
//	admitted, twins, twins:due  the IDs that came from one lately, and the twin of each that was a duplicate
//	job:ID:events, job:ID:result  the timeline and the result; package saved has the job's other keys
//	cascades, trash, leftovers  for the sweep: children to tell, keys to remove, outside objects to remove
//	leftovers:again       zset    those that a frozen worker may still add to, by when to remove them again
//
// # Beside the last release
//
// It runs its own scripts on the same keys during a deploy. They keep the fields of a record that they do not
// know, but fail on a new type of message, so news travels as a field of an old type.
package queue
