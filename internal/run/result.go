package run

import "context"

const resultState = "result"

// SetResult sets the job's result, as JSON. One that a step sets is committed, since a resume may skip
// that step. It is safe for concurrent use.
func (r *Run) SetResult(result string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result = result
	r.resultDue = r.inStep.Load()
}

func (r *Run) currentResult() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.result
}

func (r *Run) saveResult(c *Commit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.resultDue {
		c.SaveState(resultState, []byte(r.result))
		r.resultDue = false
	}
}

func (r *Run) loadResult(ctx context.Context) error {
	result, err := r.Progress().State(ctx, resultState)
	r.SetResult(string(result))
	return err
}
