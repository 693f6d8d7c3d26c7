package run

import (
	"errors"
	"fmt"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/saved"
)

// ErrClosed is the answer to a goroutine that has outlived its handler.
var ErrClosed = errors.New("the job's handler has returned: it must wait for the goroutines that use its job")

var errStepRunning = errors.New("the handler returned while another goroutine was running one of its steps: it must wait for that")

// Closed reports whether the handler has returned. It is safe for concurrent use.
func (r *Run) Closed() bool { return r.closed.Load() }

// A Summary is what a finished run committed.
type Summary struct {
	Commits int64
	Failure error // outranks what the handler returned
}

// Close makes the last commit, once the handler has returned. Only success finishes the unit that a
// hand-written loop had begun, and it is no success if a step is left unfinished.
func (r *Run) Close(succeeded bool) Summary {
	defer r.cancel(nil)
	r.closed.Store(true)
	r.attention.Store(true)
	r.ledgerOnce.Do(func() {}) // so that no other goroutine makes one from here on
	l := r.lazyLedger
	if l == nil {
		return Summary{}
	}
	stepRunning := r.inStep.Swap(true)
	if !stepRunning {
		r.lastCommit(succeeded)
	} else if succeeded { // the ledger belongs to the goroutine in that step
		r.Fail(errStepRunning)
	}
	if l.timer != nil {
		l.timer.Stop()
	}
	commits := r.closeCommitter()
	return Summary{Commits: commits, Failure: r.Failure()}
}

func (r *Run) lastCommit(succeeded bool) {
	l := r.lazyLedger
	l.root.mu.Lock()
	defer l.root.mu.Unlock()
	if succeeded && r.Swallowed() == nil {
		if err := r.unfinished(); err != nil {
			r.Fail(err)
		} else {
			r.applyRoot()
			r.finishManualSteps()
		}
	}
	_ = r.Flush() // a failure is in the summary, and a lost claim in Interrupted
}

// unfinished returns the error of a handler that returned nil with work left to do.
func (r *Run) unfinished() error {
	l := r.ledger()
	if l.unfinished != nil {
		return l.unfinished
	}
	for _, step := range r.allSteps() {
		// A plain loop may have nothing left, but these would leave children cancelled, or no file.
		if step.Order >= l.visited && !step.Finished && (step.Sort == saved.SortFanOut || step.Sort == saved.SortExport) {
			return fmt.Errorf("the handler returned without reaching the %s %q, which an earlier run began. "+
				"Its progress is kept: let the handler reach it and retry the job, or restart it", step.Sort, step.Name)
		}
	}
	return nil
}

// Verdict says in a word what a handler's return means, for a middleware: completed, failed, snoozed or
// interrupted.
func (r *Run) Verdict(err error) job.Ending {
	err, failure, stop := r.Cause(err), r.Failure(), r.Interrupted()
	switch {
	case stop != nil && (failure == nil || !stop.voluntary()):
		return job.EndInterrupted
	case errors.As(err, new(Snooze)):
		return job.EndSnoozed
	case err != nil:
		return job.EndFailed
	}
	return job.EndCompleted
}

// Cause returns the error that the job will end with if its handler returns err.
func (r *Run) Cause(err error) error {
	err = Safe(err)
	if failure := r.Failure(); failure != nil && !errors.Is(err, failure) {
		return failure
	}
	switch {
	case err != nil || r.Interrupted() != nil:
		return err
	case r.inStep.Load():
		return errStepRunning
	}
	return r.unfinished()
}
