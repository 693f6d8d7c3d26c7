// Package recurring enqueues jobs on schedules.
//
// A [Task] is declared in code or in a file read by [Load], or added at run time with [Put]. Tasks live
// in Redis, and every worker with a [Scheduler] fires all of them. There is no leader, and only Redis's
// clock counts: each time of each task gets one job, however many processes run. The job learns its
// time from [TickOf].
package recurring
