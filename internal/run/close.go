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
	if r.lazyState == nil {
		return r.closingOutcome(err)
	}
	cs := &r.lazyState.commits
	outcome := r.lastCommit(err)
	cs.timer.Stop()
	commits := cs.committer.close()
	if outcome.Summary == "" || cs.committer.broken {
		outcome = r.closingOutcome(err) // it shows a commit that failed, or a lost claim
	}
	outcome.Commits = commits
	return outcome
}

func (r *Run) closingOutcome(err error) Outcome {
	outcome := r.Outcome(err)
	if outcome.Ending == job.EndCompleted {
		outcome.Result = r.currentResult()
	}
	return outcome
}

// lastCommit makes that commit, or returns an outcome with a summary to stand for it.
func (r *Run) lastCommit(err error) Outcome {
	st := r.lazyState
	stepRunning := r.inStep.Swap(true)
	if stepRunning { // the state belongs to the goroutine in that step
		if err == nil {
			r.Fail(errStepRunning)
		}
		st.commits.committer.release()
		return Outcome{}
	}
	st.root.mu.Lock()
	defer st.root.mu.Unlock()
	if err == nil && r.swallowed() == nil {
		if err := r.unfinished(); err != nil {
			r.Fail(err)
		} else {
			r.applyRoot()
			r.finishManualSteps()
		}
	}
	st.commits.hold()
	outcome := r.closingOutcome(err)
	if outcome.Ending == job.EndCompleted && r.maySummarise() {
		steps := r.stepRecords()
		outcome.Summary = saved.Summarise(steps)
		outcome.Done, _ = saved.CountRows(steps)
	}
	if outcome.Summary == "" {
		_ = st.commits.Flush()
	}
	return outcome
}

// maySummarise reports whether this run knows all of the job's commits, and they have left only steps to report.
func (r *Run) maySummarise() bool {
	return r.Host.Summarises.Load() && !r.Job.Stored && r.Job.Generation == 0 && !r.lazyState.commits.committer.anyLasts()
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
