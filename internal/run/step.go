package run

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/store"
)

const (
	// MaxSteps bounds a job's named loops and steps.
	MaxSteps = 1000
	// DefaultRowErrors and DefaultFailedRows bound a job's report, unless a loop says otherwise.
	DefaultRowErrors  = 100
	DefaultFailedRows = 100_000

	maxErrorText   = 1000
	rowErrorWeight = 8
)

// A Step is a named loop or step as this run knows it.
type Step struct {
	store.Step
	MaxRowErrors  int
	MaxFailedRows int64
	Resumed       bool // an earlier run began it

	run    *Run
	active bool      // its record is part of each commit
	since  time.Time // when Elapsed was last brought up to date
	errors []store.RowError
}

// Load reads the steps of a job that has committed before.
func (r *Run) Load(ctx context.Context) error {
	if !r.Stored {
		return nil
	}
	steps, err := r.Progress().Steps(ctx)
	for _, stored := range steps {
		r.addStep(stored).Resumed = true
	}
	if err != nil {
		return err
	}
	return r.loadResult(ctx)
}

func (r *Run) addStep(record store.Step) *Step {
	step := &Step{Step: record, run: r, MaxRowErrors: DefaultRowErrors, MaxFailedRows: DefaultFailedRows}
	l := r.ledger()
	r.mu.Lock()
	defer r.mu.Unlock()
	l.steps = append(l.steps, step)
	return step
}

func (r *Run) allSteps() []*Step {
	l := r.ledger()
	r.mu.Lock()
	defer r.mu.Unlock()
	return l.steps
}

func (r *Run) activeSteps() []*Step {
	l := r.ledger()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.steps), func(s *Step) bool { return !s.active })
}

func (r *Run) findStep(name string) *Step {
	steps := r.allSteps()
	if i := slices.IndexFunc(steps, func(s *Step) bool { return s.Name == name }); i >= 0 {
		return steps[i]
	}
	return nil
}

func (r *Run) newStep(name, sort string) (*Step, error) {
	if err := store.CheckName("the name of a step", name); err != nil {
		return nil, Permanent(err)
	}
	if r.findStep(name) != nil {
		return nil, Permanent(fmt.Errorf("the job has two steps named %q: each needs a name of its own", name))
	}
	order := len(r.allSteps())
	if order == MaxSteps {
		return nil, Permanent(fmt.Errorf("step %q is past the limit of %d steps a job: use a loop", name, MaxSteps))
	}
	return r.addStep(store.Step{Name: name, Sort: sort, Order: order, Began: store.MillisAt(time.Now())}), nil
}

// Begin enters the job's next step. Unless that has Finished, the caller runs it. Either way it calls End.
func (r *Run) Begin(name, sort string) (*Step, error) {
	l := r.ledger()
	if r.inStep.Swap(true) {
		return nil, Permanent(fmt.Errorf("step %q began while another was running: steps go one after another (for a loop in a loop, use Nested)", name))
	}
	step, err := r.nextStep(name, sort)
	if err != nil {
		r.inStep.Store(false)
		r.Fail(err)
		return nil, err
	}
	r.applyRoot()
	l.visited, l.current = step.Order+1, step
	step.active, step.since = !step.Finished, time.Now()
	return step, nil
}

func (r *Run) nextStep(name, sort string) (*Step, error) {
	visited := r.lazyLedger.visited
	for _, stored := range r.allSteps()[visited:] {
		if stored.Sort == store.SortManual {
			continue
		}
		if twin := r.findStep(name); twin != nil && twin.Order < visited {
			break
		}
		// This is retried like any error, since a rollback or the end of a rolling deploy may mend it.
		if stored.Name != name || stored.Sort != sort {
			return nil, fmt.Errorf("the job's steps have changed: it had reached %s %q, and the code now runs %s %q there. "+
				"Its progress is kept: restore the order and retry it, or restart it", stored.Sort, stored.Name, sort, name)
		}
		return stored, nil
	}
	return r.newStep(name, sort)
}

// Finish marks the step as done, with whatever it staged outside a loop's units.
func (s *Step) Finish() {
	s.Finished = true
	s.run.applyRoot()
	s.run.Advance()
}

// End leaves a step, and waits until Redis has all that it did.
func (s *Step) End() error {
	r, l := s.run, s.run.lazyLedger
	var err error
	if s.active {
		l.root.Discard() // staged by a unit that did not finish
		err = r.Flush()
	}
	s.active, l.current = false, nil
	r.inStep.Store(false)
	return err
}

// Manual returns the counts that a hand-written loop keeps under a name. They are outside the order of steps.
func (r *Run) Manual(name string) (*Step, error) {
	l := r.ledger()
	l.root.mu.Lock()
	defer l.root.mu.Unlock()
	step := r.findStep(name)
	if step == nil || step.Sort != store.SortManual {
		var err error
		if step, err = r.newStep(name, store.SortManual); err != nil {
			return nil, err
		}
	}
	r.mu.Lock() // a parallel unit may get here during a commit
	defer r.mu.Unlock()
	if !step.active {
		step.active, step.since = true, time.Now()
	}
	return step, nil
}

func (r *Run) finishManualSteps() {
	for _, step := range r.allSteps() {
		if step.Sort == store.SortManual && step.active {
			step.Finished = true
			r.Touch()
		}
	}
}

// Lines returns a row's errors as the report keeps them.
func (s *Step) Lines(row int64, errs []store.RowError) []store.RowError {
	if over := len(errs) - s.MaxRowErrors; over > 0 {
		errs = append(errs[:s.MaxRowErrors:s.MaxRowErrors], store.RowError{
			Code: "more_errors", Value: fmt.Sprint(over), Message: fmt.Sprintf("and %d more in this row", over),
		})
	}
	lines := make([]store.RowError, len(errs))
	for i, e := range errs {
		lines[i] = store.RowError{
			Row: row, Index: i, Code: Clip(e.Code, maxErrorText), Column: Clip(e.Column, maxErrorText),
			Value: Clip(e.Value, maxErrorText), Message: Clip(e.Message, maxErrorText),
		}
	}
	return lines
}

// Reject counts a row as failed and adds its errors to the report. It returns a permanent error once
// the job has more failed rows than it may.
func (s *Step) Reject(row int64, errs []store.RowError) error {
	errs = s.Lines(row, errs)
	s.errors = append(s.errors, errs...)
	s.Failed++
	s.Errors += int64(len(errs))
	s.run.Weigh(rowErrorWeight * len(errs))
	if _, failed := s.run.totals(); failed > s.MaxFailedRows {
		return Permanent(fmt.Errorf("more than %d rows have failed: see the report, or raise MaxFailedRows", s.MaxFailedRows))
	}
	return nil
}

// Clip cuts a text to about limit bytes of valid UTF-8.
func Clip(text string, limit int) string {
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// totals leaves out fan-outs, whose children report their own rows.
func (r *Run) totals() (done, failed int64) {
	for _, step := range r.allSteps() {
		if step.Sort != store.SortFanOut {
			done += step.Done
		}
		failed += step.Failed
	}
	return done, failed
}

func (r *Run) saveSteps(c *Commit) {
	steps, now := r.activeSteps(), time.Now()
	for _, step := range steps {
		elapsed := now.Sub(step.since).Truncate(time.Millisecond)
		step.since = step.since.Add(elapsed)
		step.Elapsed, step.Saved = step.Elapsed+store.MillisIn(elapsed), store.MillisAt(now)
		c.SaveStep(&step.Step)
		if len(step.errors) > 0 {
			c.AddRowErrors(step.Name, step.errors)
			step.errors = step.errors[:0]
		}
	}
	c.Done, c.Failed = r.totals()
}
