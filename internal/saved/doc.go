// Package saved is what a job has done: the one [Commit] that writes it, and the [Progress] that reads it.
//
// # Keys
//
// They all start with "job:ID:GENERATION:". The sets "work" and "report" list those that go when the job ends,
// and those that go when it expires. A job that has a summary keeps none of them: see summary.go.
//
//	steps, state, omissions       hash  by step: its record, what only a resume needs, and what it left unread
//	errors:STEP                   zset  the row errors, in order
//	ids:SET                       set   processed IDs: see idset.go
//	fingerprints:STEP, roster:STEP  hash  what a loop knows of its lists
//	firsts:STEP                   hash  the row that first had each key
//	parts                         hash  a commit too heavy for one script: see commit_parts.go
//	children, dead-children       hash  the children that have not ended, and those that cascades must still reach
//	joined:STEP, outcomes:STEP    hash, list  how many children ended in each state, and how each did
//	items:STEP, unfinished:STEP   hash  which item each child is for, and the children that the step went on without
//	waits                         hash  by step, its deadline and its signal; package queue writes it
//	leftovers                     set   outside objects to remove at the end
package saved
