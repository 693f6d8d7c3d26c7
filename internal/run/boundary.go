package run

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/signals"
)

// A Stage holds the effects of a unit that has not finished. It is safe for concurrent use.
type Stage struct {
	mu      sync.Mutex
	effects []func()
	notes   int // how many of them are not progress

	stray    bool
	cutShort atomic.Pointer[error]
}

// CutShort returns the error that Boundary gave the unit, if any. Such a unit has not finished, whatever
// it returns.
func (s *Stage) CutShort() error {
	if err := s.cutShort.Load(); err != nil {
		return *err
	}
	return nil
}

// Fail keeps the unit from finishing, whatever it returns.
func (s *Stage) Fail(err error) { s.cutShort.Store(&err) }

// Add stages an effect.
func (s *Stage) Add(effect func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.effects = append(s.effects, effect)
}

// Note stages an effect that is no progress by itself, such as a total. Otherwise a job that repeats it in
// every run would get its attempts back for ever.
func (s *Stage) Note(effect func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.effects, s.notes = append(s.effects, effect), s.notes+1
}

// Empty reports whether the unit, which has returned, staged nothing.
func (s *Stage) Empty() bool { return len(s.effects) == 0 }

// Apply runs the effects, in order, once the unit has returned.
func (s *Stage) Apply() {
	if len(s.effects) > 0 {
		for _, effect := range s.effects {
			effect()
		}
		s.Discard()
	}
}

// Discard drops the effects.
func (s *Stage) Discard() {
	clear(s.effects)
	s.effects, s.notes = s.effects[:0], 0
}

type stageKey struct{}

// WithStage returns the context for a unit of a loop.
func WithStage(ctx context.Context, s *Stage) context.Context {
	return context.WithValue(ctx, stageKey{}, s)
}

// Stage returns the stage of the unit that ctx belongs to. Outside a loop, a unit is whatever the
// handler does between two calls of Boundary.
func (r *Run) Stage(ctx context.Context) *Stage {
	if r.closed.Load() {
		return new(Stage) // which nothing applies
	}
	if s, ok := ctx.Value(stageKey{}).(*Stage); ok {
		return s
	}
	l := r.ledger()
	s := l.fallback.Load()
	if s == nil {
		return &l.root
	}
	if s.stray {
		s.cutShort.Store(&errStray)
	}
	return s
}

var errStray = Permanent(errors.New("a unit of a parallel loop used the handler's context for progress or Boundary: pass the unit's own"))

// NewStray returns the fallback of a parallel loop, which cannot tell whose an effect is. Any use cuts it short.
func NewStray() *Stage { return &Stage{stray: true} }

// FallBackOn makes s the stage of contexts that belong to no unit, as the handler's own does, until undo
// is called. What was staged before is applied first.
func (r *Run) FallBackOn(s *Stage) (undo func()) {
	l := r.ledger()
	r.applyRoot()
	l.fallback.Store(s)
	return func() { l.fallback.Store(nil) }
}

// Boundary ends a unit of a hand-written loop. Inside a unit of a named loop, which is not finished
// until it returns, it only reports whether to stop.
func (r *Run) Boundary(ctx context.Context) error {
	// The worker asks a moment later. By then a handler that saw the flag could have returned nil.
	if signals.ShuttingDown(r.hostCtx) {
		r.Stop(Shutdown)
	}
	l := r.ledger()
	if stage := r.Stage(ctx); stage != &l.root {
		err := r.stopCause(ctx)
		if err != nil {
			stage.Fail(err)
		}
		return err
	}
	l.root.mu.Lock()
	defer l.root.mu.Unlock()
	if r.closed.Load() {
		return ErrClosed
	}
	if ctx.Err() != nil {
		l.root.Discard() // the unit may have given up, or failed a good row for that
	}
	r.applyRoot()
	r.worked = true
	return r.Pass(ctx)
}

func (r *Run) applyRoot() {
	if l := r.lazyLedger; len(l.root.effects) > 0 {
		l.touched, l.advanced = true, l.advanced || len(l.root.effects) > l.root.notes
		l.root.Apply()
	}
}

// Advance notes that a unit has finished and its effects are applied.
func (r *Run) Advance() { r.lazyLedger.advanced, r.worked = true, true }

// Pass is the boundary after a unit. It starts a commit if one is due, and returns an error if the run
// must stop.
func (r *Run) Pass(ctx context.Context) error {
	if !r.attention.Load() && ctx.Err() == nil {
		return nil
	}
	r.attention.Store(r.hooks != nil)
	if r.hooks != nil {
		r.hooks.Boundary(r, r.lazyLedger.current)
	}
	if r.yieldDue.Load() {
		if r.attention.Store(true); r.worked {
			r.Stop(Yield)
		}
	}
	if r.commitDue.Swap(false) {
		r.Submit()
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
	if err := r.Interrupt(); err != nil {
		return err
	}
	if cause := context.Cause(ctx); IsTimeout(cause) {
		r.Fail(cause) // so that a handler cannot swallow it and seem complete
	}
	if err := r.Failure(); err != nil {
		return err
	}
	return Safe(context.Cause(ctx))
}

// Swallowed returns the error that a boundary has already given the handler, if any. Work that returns
// nil after one has not finished.
func (r *Run) Swallowed() error {
	if stop := r.Interrupted(); stop != nil {
		return stop
	}
	return r.Failure()
}
