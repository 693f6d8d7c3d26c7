// Package iteration runs the loops and steps of a job so that they survive deploys, pauses and crashes.
//
// [Each] calls a function for every item of a [Source]. One call is a unit of work. Between units the
// loop commits its cursor, and stops if its worker is shutting down or the job was paused or cancelled;
// the handler returns the loop's error, and any worker carries on from the next unit.
//
// Each loop or [Step] of a job has a name and a cursor of its own. When a job resumes, its handler runs
// from the top, and those that have finished return their stored results at once. So they must come in
// the same order each time, though a deploy may add more at the end.
//
// A loop never completes with a wrong result. A source that resumes by position, such as [Slice], fails if
// its list has changed: [Keyed] is for those that may. An error that the handler drops still fails the job.
//
// After a graceful stop no finished unit runs again. After a crash, those since the last commit do,
// about 100 ms of them; what Baton itself records is exact even then. For calls to other systems, [Key]
// gives each unit an idempotency key.
package iteration
