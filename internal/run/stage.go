package run

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
)

// A Stage holds the effects of a unit that has not finished. It is safe for concurrent use.
type Stage struct {
	mu      sync.Mutex
	effects []func()
	notes   int // how many of them are not progress

	stray    bool // see NewStray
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
	s.effects = append(s.effects, effect)
	s.notes++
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
	s.effects = s.effects[:0]
	s.notes = 0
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
	st := r.state()
	s := st.fallback.Load()
	if s == nil {
		return &st.root
	}
	if s.stray {
		s.cutShort.Store(&errStray)
	}
	return s
}

var errStray = Permanent(errors.New("a unit of a parallel loop used the handler's context for progress or Boundary: pass the unit's own"))

// NewStray returns the fallback of a parallel loop. Such a loop cannot tell which unit an effect belongs to
// unless it comes with the unit's context, so any use of this stage is an error.
func NewStray() *Stage { return &Stage{stray: true} }

// FallBackOn makes stage the stage of contexts that belong to no unit, as the handler's own does, until undo
// is called. What was staged before is applied first.
func (s *Step) FallBackOn(stage *Stage) (undo func()) {
	st := s.run.state()
	s.run.applyRoot()
	st.fallback.Store(stage)
	return func() { st.fallback.Store(nil) }
}
