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
//	kinds, kinds:first    hash    [StoredKind] → its published [Kind]; kind → the version it was first seen at
//	jobs                  hash    ID → [Meta] as JSON, newline, payload (headers, newline, arguments)
//	payloads              hash    ID → payload, when over 2 KiB, so that Lua never copies it
//	index:STATE QUEUE KIND  zset  the jobs in a state other than running, in the order they leave it
//	heads:…               zset    index → its first score; for ready:QUEUE, due, expiring, dead, parked
//	running               hash    ID → claim, then any request to stop
//	leases, workers       zset, hash  worker → when its lease lapses, and what it says of itself
//	queues, queues:paused  set    queues with ready jobs lately, and paused ones
//	gates, gates:due      zset    limit and rate keys in use, and when to look at one again
//	holders:G, waiters:G, starts:G  a gate's slots, its line, and its recent starts
//	versions              zset    stored kind → until when a live worker knows that version
//	unique, once:K        hash, string  uniqueness and idempotency keys → ID
//	pins, pins:due, void:T  which partition may hold an idempotency key: see pins.go
//	completions, completions:TIME  zset, set  the IDs of jobs that completed lately and were not kept
//	disposable            zset    "ID bytes" of the completed jobs that may go early, by age
//	doomed                zset    "ID.generation" of the parents whose descendants are being cancelled
//	tag:T                 zset    the IDs with a tag
//	job:ID:events, job:ID:result  the timeline and the result
//	job:ID:GEN:…          progress; the sets "work" and "report" list what goes at the end and at expiry
//	outbox:P, outboxes, inbox  follow-ups for partition P, and how far each source was applied here
//	receipts              set     jobs created from a SQL outbox that may still offer them again
//	admitted, twins, twins:due  the IDs that came from one lately, and the twin of each that was a duplicate
//	selection:ID, selections  hash, list  the jobs that a question to an operator was about
//	cascades, trash, leftovers  chores: children to tell, keys to remove, outside objects to remove
//	recurring:definitions, :states  hash  key → a recurring task, and its [Task] state; first partition only
//	recurring:keys, :due  zset    the tasks by key, and by when to look at them
//	recurring:declarations, :declared:N  hash, set  each declaration's versions, and its tasks
//	scaling:…             in the first partition: each autoscaled pool's turn, memory and history
//	stats:STEP:N          hash    queue and kind → [Tally] of the Nth period of STEP ms; first partition only
//	stats:incidents, :order  hash, zset  ID → [Incident], and the IDs by last failure; first partition only
//	alerts:…              in the first partition: each monitor's turn and state, and the history
//	stream:S, streams     string, zset  a stream's last call and its answer, until it has been idle for 15 minutes
//	expiries              zset    key → when the sweep removes it
//	lasting:NAME          string  the copy of a value that lapses: see lua/lib/lapsing.lua
//
// # Rules for scripts
//
// A script may arrive twice, so it is either idempotent or guarded by a stream's sequence number. One
// that adds work begins with a growing command, so that a full Redis refuses it whole; all others begin
// with run_even_if_full. One that loops over jobs stops once it is overloaded. No key that anything rests on
// has a TTL: expire has the sweep remove it. A line "--use a b" stands for lua/lib/a.lua and b.lua.
//
// The release before runs its own scripts on the same keys during a deploy. They keep the fields of a record
// that they do not know, but fail on a new type of message, so news travels as a field of an old type.
package store
