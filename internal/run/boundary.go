package run

import (
	"context"

	"github.com/baton/baton/signals"
)

// Boundary ends a unit of a hand-written loop. Inside a unit of a named loop, which is not finished
// until it returns, it only reports whether to stop.
func (r *Run) Boundary(ctx context.Context) error {
	// The worker's own request comes a moment after the flag is set. Without this, a handler that saw the
	// flag and gave up could pass its boundary, return nil and seem complete.
	if signals.ShuttingDown(r.Host.Context) {
		r.Stop.Request(Shutdown)
	}
	st := r.state()
	if stage := r.Stage(ctx); stage != &st.root {
		err := r.stopCause(ctx)
		if err != nil {
			stage.Fail(err)
		}
		return err
	}
	st.root.mu.Lock()
	defer st.root.mu.Unlock()
	if r.closed.Load() {
		return ErrClosed
	}
	if ctx.Err() != nil {
		st.root.Discard() // the unit may have given up, or failed a good row for that
	}
	r.resuming.fromHere = false
	recorded := r.applyRoot()
	if again, _ := r.startsAgain(); recorded && !again {
		r.noteResumable()
	}
	if recorded && !st.pulse.recorded.Load() {
		st.pulse.recorded.Store(true)
	}
	r.worked = true
	return r.Pass(ctx)
}

// applyRoot applies what was staged with the handler's own context, and reports whether there was any.
func (r *Run) applyRoot() bool {
	st := r.lazyState
	if st.root.Empty() {
		return false
	}
	st.commits.touched = true
	if len(st.root.effects) > st.root.notes {
		r.advanced = true
	}
	st.root.Apply()
	return true
}

// Pass is the boundary after a unit. It starts a commit if one is due, and returns an error if the run
// must stop.
func (r *Run) Pass(ctx context.Context) error {
	if !r.attention.Load() && ctx.Err() == nil {
		return nil
	}
	return r.attend(ctx)
}

// attend is the rare part of Pass, which is kept off each unit's path.
func (r *Run) attend(ctx context.Context) error {
	st, probe := r.lazyState, r.Host.Probe
	r.attention.Store(probe != nil)
	st.pulse.passed.Store(true)
	if probe != nil {
		r.inject(probe.AtBoundary(st.current))
	}
	if r.Stop.yieldDue.Load() {
		r.attention.Store(true) // until a unit has ended
		if r.worked {
			r.Stop.Request(Yield)
		}
	}
	r.giveWayIfAsked()
	due := st.commits.due.Swap(false)
	if due {
		st.commits.submit()
	}
	return r.Check(ctx)
}

// Check returns an error if the run must stop, without ending a unit.
func (r *Run) Check(ctx context.Context) error {
	err := r.stopCause(ctx)
	if err != nil {
		r.attention.Store(true)
	}
	return err
}

func (r *Run) stopCause(ctx context.Context) error {
	if r.closed.Load() {
		return ErrClosed
	}
	if err := r.Stop.deliver(); err != nil {
		return err
	}
	if cause := context.Cause(ctx); isTimeout(cause) {
		r.Fail(cause) // so that a handler cannot swallow it and seem complete
	}
	if err := r.failed(); err != nil {
		return err
	}
	return Safe(context.Cause(ctx))
}

// Swallowed returns the error that a boundary has already given the handler, if any. Work that returns
// nil after one has not finished.
func (s *Step) Swallowed() error { return s.run.swallowed() }

func (r *Run) swallowed() error {
	if stop := r.Stop.Delivered(); stop != nil {
		return stop
	}
	return r.failed()
}
