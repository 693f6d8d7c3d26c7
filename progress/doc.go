// Package progress records what a job has done, and reads it from any process.
//
// The loops of package iteration record their own progress. A hand-written loop uses [IDs] and [Rows].
// What a unit records takes effect only when the unit has finished, which for such a loop is at the next
// call of the job's Boundary or when the handler returns nil. It reaches Redis within about 100 ms, in one
// commit that is refused if the worker has lost the job, so counts and reports are exact after any crash.
// Once the handler has returned, nothing more is recorded.
//
// [Read], [Errors], [WriteReport] and [Children] work while the job runs and for 7 days after it has
// completed, or as long as worker.Keep says.
package progress
