// Package worker defines, enqueues, runs and follows background jobs on Redis.
//
// [Define] declares a kind of job and the type of its arguments. [Kind.Enqueue] stores a job through a
// [Client], and a [Worker] runs the kinds that it was given with [Kind.Handle].
//
// # The contract
//
// A job whose enqueue returned nil runs at least once. Its handler ends in one of these ways:
//
//   - It returns nil, and the job is completed.
//   - It returns an error or panics, which spends an attempt. The job is retried after a backoff, or is
//     dead if it has no attempts left or the error is [Permanent]. Progress gives the attempts back.
//   - It returns [Snooze], and runs again later with no attempt spent.
//   - It is interrupted: by a shutdown, a pause or a cancel, at a boundary (see [RawJob.Boundary] and
//     package iteration). No attempt is spent.
//   - Its process dies. Another worker takes the job over when the lease lapses, with no attempt spent.
//
// A worker that has lost its lease can change nothing in Redis.
package worker
