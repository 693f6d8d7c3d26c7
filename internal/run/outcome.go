package run

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/job"
)

// An Outcome is what a handler's return means.
type Outcome struct {
	Ending job.Ending    // EndFailed for any failure: whether the job is dead is for its worker to say
	Stop   *Interruption // if the run was interrupted
	Err    error         // if it failed
	Delay  time.Duration // until a snoozed or throttled job runs again

	// These are set by Close.
	Result  string
	Commits int64
	Summary string // of the steps of a job that has completed, in place of its last commit
	Done    int64  // its rows, with a summary
}

// voluntary are the endings of a run that stops by its own wish.
var voluntary = map[Reason]job.Ending{
	Yield: job.EndYielded, Displaced: job.EndDisplaced, Throttle: job.EndSnoozed, Children: job.EndWaiting,
	awaitingSignal: job.EndWaiting, sleeping: job.EndWaiting,
}

// Outcome says how the run ends if its handler returns err. Before Close it is a forecast, since the last
// commit may yet fail.
func (r *Run) Outcome(err error) Outcome {
	err = r.withTimeout(Safe(err))
	failure, stop := r.failed(), r.Stop.Delivered()
	if failure != nil && !errors.Is(err, failure) {
		err = failure
	}
	if stop != nil {
		ending, byOwnWish := voluntary[stop.Reason]
		if !byOwnWish {
			return Outcome{Ending: job.EndInterrupted, Stop: stop}
		}
		// Such a stop would come again in every run, so it must not hide a failure.
		if failure == nil {
			return Outcome{Ending: ending, Stop: stop, Delay: stop.Delay}
		}
	}
	if err == nil && !r.closed.Load() {
		err = r.foreseeUnfinished()
	}
	if err == nil {
		return Outcome{Ending: job.EndCompleted}
	}
	if snooze, ok := errors.AsType[Snooze](err); ok {
		return Outcome{Ending: job.EndSnoozed, Delay: max(time.Duration(snooze), 0)}
	}
	return Outcome{Ending: job.EndFailed, Err: err}
}

// withTimeout names the time limit in an error that came after it.
func (r *Run) withTimeout(err error) error {
	if err == nil || r.TimeLimit == nil {
		return err
	}
	if cause := context.Cause(r.TimeLimit); isTimeout(cause) && !isTimeout(err) {
		return errors.Join(cause, err)
	}
	return err
}

// foreseeUnfinished returns the error with which Close would fail a handler that returned nil.
func (r *Run) foreseeUnfinished() error {
	r.mu.Lock()
	plain := r.lazyState == nil
	r.mu.Unlock()
	switch {
	case plain:
		return nil
	case r.inStep.Load():
		return errStepRunning
	}
	return r.unfinished()
}
