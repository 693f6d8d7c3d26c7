// Package store owns every Redis key and script.
//
// # States
//
// Each change of state is one function in lua/lib/states.lua.
//
//	State      Meaning                               Leaves for
//	scheduled  not yet due                           ready, blocked
//	retrying   failed, and backing off               ready, blocked
//	blocked    waiting for a slot of its limit       ready
//	throttled  waiting for its rate limit            ready
//	ready      can be claimed                        running, throttled
//	running    claimed by a worker                   any other
//	waiting    waiting for its children              ready
//	paused     held by an operator                   ready, blocked, scheduled, retrying, waiting
//	dead       out of attempts; keeps its progress   ready, blocked, or trimmed
//	completed  kept for its report                   expiry
//	cancelled  kept for its report                   expiry
//
// Any state above paused can also be paused, and any above completed can be cancelled.
//
// # Keys
//
// A partition's keys all start with its hash tag, such as "{baton:0}:". A tab joins the parts of a
// name, since users' names cannot hold one.
//
//	meta                  hash    format version, partition count, whose turn a chore is
//	kinds                 hash    kind → its published [Kind]
//	jobs                  hash    ID → [Meta] as JSON, newline, payload (headers, newline, arguments)
//	payloads              hash    ID → payload, when over 2 KiB, so that Lua never copies it
//	index:STATE QUEUE KIND  zset  the jobs in a state other than running, in the order they leave it
//	heads:…               zset    index → its first score; for ready:QUEUE, due, expiring, dead, parked
//	running               hash    ID → claim, then any request to stop
//	leases, workers       zset, hash  worker → when its lease lapses, and what it says of itself
//	queues, queues:paused  set    queues with ready jobs lately, and paused ones
//	gates, gates:due      zset    limit and rate keys in use, and when to look at one again
//	holders:G, waiters:G, starts:G  a gate's slots, its line, and its recent starts
//	unique, once:K        hash, string  uniqueness and idempotency keys → ID
//	tag:T                 zset    the IDs with a tag
//	job:ID:events, job:ID:result  the timeline and the result
//	job:ID:GEN:…          progress; the sets "work" and "report" list what goes at the end and at expiry
//	outbox:P, outboxes, inbox  follow-ups for partition P, and how far each source was applied here
//	receipts              set     jobs created from a SQL outbox that may still offer them again
//	cascades, trash, leftovers  chores: children to tell, keys to remove, outside objects to remove
//	recurring:definitions, :states  hash  key → a recurring task, and its [Task] state; first partition only
//	recurring:keys, :due  zset    the tasks by key, and by when to look at them
//	recurring:declarations, :declared:N  hash, set  each declaration's versions, and its tasks
//	scaling:…             in the first partition: each autoscaled pool's turn, memory and history
//	stats:STEP:N          hash    queue and kind → [Tally] of the Nth period of STEP ms; first partition only
//	stats:incidents, :order  hash, zset  ID → [Incident], and the IDs by last failure; first partition only
//	alerts:…              in the first partition: each monitor's turn and state, and the history
//	stream:S              string  the last call of a stream and its answer, for 15 minutes
//
// # Rules for scripts
//
// A script may arrive twice, so it is either idempotent or guarded by a stream's sequence number. One
// that adds work begins with a growing command, so that a full Redis refuses it whole; all others begin
// with run_even_if_full. A line "--use a b" stands for lua/lib/a.lua and b.lua.
package store
