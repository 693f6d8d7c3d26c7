package run

import (
	"context"
	"fmt"
	"time"

	"github.com/baton/baton/internal/saved"
)

// maxCount keeps a job's counts, and their sum in its parent, within the 14 digits that Lua writes.
const maxCount = 1_000_000_000_000

// Manual is a run as a hand-written loop uses it, through package progress. It is safe for concurrent use.
type Manual struct{ Run *Run }

// Counter returns the counts that the loop keeps under a name. They are outside the order of steps. The
// limits of a run's first call hold.
func (m Manual) Counter(name string, limits ReportLimits) (*Step, error) {
	r := m.Run
	st := r.state()
	st.root.mu.Lock()
	defer st.root.mu.Unlock()
	if r.closed.Load() {
		return nil, ErrClosed
	}
	step := r.findStep(name)
	if step == nil || step.Sort != saved.SortManual {
		var err error
		step, err = r.newStep(name, saved.SortManual)
		if err != nil {
			return nil, err
		}
	}
	first := step.activate(limits)
	if !first || !step.measures.Full {
		return step, nil
	}
	return step, step.CheckReport() // the earlier run may have been stopped before that could fail the job
}

// activate reports whether this is the run's first use of a counter.
func (s *Step) activate(limits ReportLimits) bool {
	s.run.mu.Lock() // a parallel unit may get here during a commit
	defer s.run.mu.Unlock()
	if s.active {
		return false
	}
	s.active = true
	s.since = time.Now()
	s.ReportLimits = limits
	return true
}

// Continue notes that the handler, or the plain step that it is in, leaves out what earlier runs did. Otherwise
// it starts again in every run, and what it records is no sign of progress.
func (m Manual) Continue() {
	r := m.Run
	if step := r.plainStep.Load(); step != nil {
		step.continues.Store(true)
	} else if !r.inStep.Load() {
		r.continues.Store(true)
	}
}

// Closed reports whether the handler has returned.
func (m Manual) Closed() bool { return m.Run.closed.Load() }

// startsAgain reports whether the code that is running repeats itself in every run, and which plain step it is in.
func (r *Run) startsAgain() (again bool, in *Step) {
	in = r.plainStep.Load()
	if in == nil {
		return !r.continues.Load() && !r.inStep.Load(), nil
	}
	return !r.continues.Load() && !in.continues.Load(), in
}

// Effect stages an effect that is progress, unless the handler is doing again what it did in an earlier run.
func (m Manual) Effect(ctx context.Context, effect func()) {
	r := m.Run
	if again, _ := r.startsAgain(); again && r.Job.Progressed {
		r.Stage(ctx).Note(effect)
	} else {
		r.Stage(ctx).Add(effect)
	}
}

// Count stages rows that a hand-written loop has done.
func (s *Step) Count(ctx context.Context, rows int64) {
	s.count(ctx, rows, func() error {
		if rows < -maxCount-s.Done || rows > maxCount-s.Done {
			return Permanent(fmt.Errorf("the counter %q cannot add %d to %d rows: its limit is a trillion", s.Name, rows, s.Done))
		}
		s.Done += rows
		return nil
	})
}

// CountFailed stages a row that failed in a hand-written loop. It is not counted twice for failing in
// the same way as in an earlier run.
func (s *Step) CountFailed(ctx context.Context, row int64, errs []saved.RowError) {
	known := s.failedBefore(ctx, row, errs)
	s.count(ctx, 0, func() error {
		s.counted++
		if known {
			return nil
		}
		err := s.Reject(row, errs)
		s.measures.Full = err != nil
		return err
	})
}

func (s *Step) failedBefore(ctx context.Context, row int64, errs []saved.RowError) bool {
	if !s.hadErrors || len(errs) == 0 || s.run.closed.Load() {
		return false
	}
	known, err := s.run.Progress().HasRowError(context.WithoutCancel(ctx), s.Name, trim(row, errs[:1], 1)[0].Line())
	if err != nil { // Redis has been away for longer than any lease
		s.run.Fail(err)
	}
	return known
}

// count applies a change that adds so many done rows. A loop that starts again in every run is
// counted afresh, and has made progress only once it is further than ever before.
func (s *Step) count(ctx context.Context, rows int64, change func() error) {
	r := s.run
	again, in := r.startsAgain()
	r.Stage(ctx).Note(func() {
		further := false
		switch {
		case !again:
			s.Units++
			further = rows > 0
		case in != nil:
			s.Units++
			further = s.recountIn(in, rows)
		case s.Units == 0 && !s.recounting:
			s.recounting = true
			s.Done = 0
		}
		if err := change(); err != nil {
			r.Fail(err)
			return
		}
		s.Position = s.Done + s.Failed
		s.counted += rows
		if further || s.counted > s.measures.Furthest {
			r.advanced = true
		}
		s.measures.Furthest = max(s.measures.Furthest, s.counted)
	})
}

// recountIn notes rows that a plain step counts, having taken back those of its earlier runs. It reports
// whether the step has come further than in any of them.
func (s *Step) recountIn(in *Step, rows int64) (further bool) {
	m := &s.measures.InStep
	if m.Name != in.Name {
		*m = stepCount{Name: in.Name}
	}
	if s.recountingIn != in {
		s.recountingIn = in
		s.Done -= m.Rows
		m.Rows = 0
	}
	m.Rows += rows
	further = m.Rows > m.Furthest
	m.Furthest = max(m.Furthest, m.Rows)
	return further
}

func (r *Run) finishManualSteps() {
	for _, step := range r.allSteps() {
		if step.Sort == saved.SortManual && step.active {
			step.Finished = true
			r.Commits().Touch()
		}
	}
}
