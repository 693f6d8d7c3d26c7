package worker

import (
	"context"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
)

// A Handler runs a job of any kind.
type Handler func(ctx context.Context, job *RawJob) error

// A Middleware wraps every run of every job.
type Middleware func(next Handler) Handler

// An Outcome is how one run of a job ends.
type Outcome string

// The outcomes of a run.
const (
	RunCompleted   Outcome = "completed"
	RunFailed      Outcome = "failed" // the job is retried, or is dead
	RunSnoozed     Outcome = "snoozed"
	RunInterrupted Outcome = "interrupted" // also by yielding, by a throttle, to sleep, or to wait for children or a signal
)

// Outcome tells a [Middleware] how the run will end now that its handler has returned err, which alone does
// not say: a handler may drop an interruption, or a step's failure.
// A last commit that fails can still change it, and so can an operator who has just cancelled the job.
//
// For [RunFailed], failure is the text that the job's [Status] will have, without its [Secret] arguments.
// Otherwise it is empty.
func (j *RawJob) Outcome(err error) (outcome Outcome, failure string) {
	r := bridge.Run(j)
	switch ended := r.Outcome(err); {
	case ended.Stop != nil:
		return RunInterrupted, ""
	case ended.Err != nil:
		return RunFailed, r.Describe(ended.Err)
	case ended.Ending == job.EndSnoozed:
		return RunSnoozed, ""
	}
	return RunCompleted, ""
}
