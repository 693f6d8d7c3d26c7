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

// Close makes the last commit, once the handler has returned err. Only success finishes the unit that a
// hand-written loop had begun, and it is no success if a step is left unfinished.
func (r *Run) Close(err error) Outcome {
	defer r.Stop.cancelHandler(nil)
	r.closed.Store(true)
	r.attention.Store(true)
	r.stateOnce.Do(func() {}) // so that no other goroutine makes one from here on
	var commits int64
	if r.lazyState != nil {
		r.lastCommit(err == nil)
		commits = r.lazyState.commits.close()
	}
	outcome := r.Outcome(err)
	outcome.Commits = commits
	if outcome.Ending == job.EndCompleted {
		outcome.Result = r.currentResult()
	}
	return outcome
}

func (r *Run) lastCommit(succeeded bool) {
	stepRunning := r.inStep.Swap(true)
	if stepRunning { // the state belongs to the goroutine in that step
		if succeeded {
			r.Fail(errStepRunning)
		}
		return
	}
	st := r.lazyState
	st.root.mu.Lock()
	defer st.root.mu.Unlock()
	if succeeded && r.swallowed() == nil {
		if err := r.unfinished(); err != nil {
			r.Fail(err)
		} else {
			r.applyRoot()
			r.finishManualSteps()
		}
	}
	_ = st.commits.Flush() // the outcome shows a failure, or a lost claim
}

// unfinished returns the error of a handler that returned nil with work left to do.
func (r *Run) unfinished() error {
	st := r.state()
	if st.unfinished != nil {
		return st.unfinished
	}
	for _, step := range r.allSteps() {
		// A plain loop may have nothing left, but these would leave children cancelled, or no file.
		if step.Order >= st.visited && !step.Finished && (step.Sort == saved.SortFanOut || step.Sort == saved.SortExport) {
			return fmt.Errorf("the handler returned without reaching the %s %q, which an earlier run began. "+
				"Its progress is kept: let the handler reach it and retry the job, or restart it", step.Sort, step.Name)
		}
	}
	return nil
}
