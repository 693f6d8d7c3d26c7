package run

import "context"

// Hooks put a worker in the hands of a test. Given them in its context, Worker.Run runs the jobs that
// are ready, one at a time on the calling goroutine, and returns when there are none.
type Hooks struct {
	// Boundary is called at each boundary with the step that is running, if any. It may stop the run.
	Boundary func(r *Run, step *Step)
	// Ended is called when a handler has returned. Its answers are whether to act as if the process had
	// died, and whether to go on to the next job.
	Ended func(r *Run) (crashed, proceed bool)
}

// Crash makes a run lose what it has not submitted. What it has submitted lands first, so that the loss
// does not depend on timing.
func (r *Run) Crash() {
	r.startCommitter().wait(nil)
	r.Abandon()
}

type hooksKey struct{}

// WithHooks returns a context for Worker.Run.
func WithHooks(ctx context.Context, h *Hooks) context.Context {
	return context.WithValue(ctx, hooksKey{}, h)
}

// HooksIn returns the context's hooks, or nil.
func HooksIn(ctx context.Context) *Hooks {
	h, _ := ctx.Value(hooksKey{}).(*Hooks)
	return h
}
