package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/saved"
)

// maxSteps bounds a job's named loops and steps.
const maxSteps = 1000

// SortPlain is the sort of a step that is no loop.
const SortPlain = "step"

// A Step is a named loop or step as this run knows it.
type Step struct {
	saved.Step
	ReportLimits
	Resumed bool  // an earlier run began it
	Earlier int64 // rows that those runs counted
	MayLag  bool  // to run it all again, after the code that follows it, is no worse than after any crash

	run    *Run
	active bool      // its record is part of each commit
	since  time.Time // when Elapsed was last brought up to date

	continues atomic.Bool // see Manual.Continue

	lines                   []saved.Line // since the last commit
	measures, savedMeasures measures

	// These are for a hand-written loop. Its Units says how often it has counted rows that a resume will not
	// count again: while that is zero, each run counts from the start.
	hadErrors    bool  // when this run began
	recounting   bool  // Done is of this run alone
	recountingIn *Step // the plain step whose share of Done is of this run alone
	counted      int64 // rows, in this run
}

var errTorn = errors.New("Redis failed halfway through saving its progress, so it cannot resume: restart it") //nolint:staticcheck // a name

// Load reads the steps of a job that has committed before.
func (r *Run) Load(ctx context.Context) error {
	if !r.Job.Stored {
		return nil
	}
	if r.Job.Torn {
		return Permanent(errTorn)
	}
	progress := r.Progress()
	err := progress.FinishCommit(ctx, func(fill func(*saved.Commit)) error {
		return r.Commits().Write(func(c *Commit) { fill(&c.Commit) })
	})
	if err != nil {
		return err
	}
	steps, err := progress.Steps(ctx)
	if err != nil {
		return err
	}
	for _, stored := range steps {
		step := r.addStep(stored)
		step.Resumed = true
		step.Earlier = stored.Done + stored.Failed
		step.hadErrors = stored.Errors > 0
		if err := step.loadMeasures(ctx); err != nil {
			return err
		}
	}
	return r.loadResult(ctx)
}

func (r *Run) addStep(record saved.Step) *Step {
	step := &Step{Step: record, run: r, ReportLimits: DefaultLimits()}
	st := r.state()
	r.mu.Lock()
	defer r.mu.Unlock()
	st.steps = append(st.steps, step)
	return step
}

func (r *Run) allSteps() []*Step {
	st := r.state()
	r.mu.Lock()
	defer r.mu.Unlock()
	return st.steps
}

func (r *Run) activeSteps() []*Step {
	st := r.state()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(st.steps), func(s *Step) bool { return !s.active })
}

func (r *Run) findStep(name string) *Step {
	steps := r.allSteps()
	if i := slices.IndexFunc(steps, func(s *Step) bool { return s.Name == name }); i >= 0 {
		return steps[i]
	}
	return nil
}

func (r *Run) newStep(name, sort string) (*Step, error) {
	if err := job.CheckName("the name of a step", name); err != nil {
		return nil, Permanent(err)
	}
	if r.findStep(name) != nil {
		return nil, Permanent(fmt.Errorf("the job has two steps named %q: each needs a name of its own", name))
	}
	order := len(r.allSteps())
	if order == maxSteps {
		return nil, Permanent(fmt.Errorf("step %q is past the limit of %d steps a job: use a loop", name, maxSteps))
	}
	return r.addStep(saved.Step{Name: name, Sort: sort, Order: order, Began: job.MillisAt(time.Now())}), nil
}

// Begin enters the job's next step. Unless that has Finished, the caller runs it. Either way it calls End.
func (r *Run) Begin(name, sort string) (*Step, error) {
	st := r.state()
	busy := r.closed.Load() || r.inStep.Swap(true)
	if busy && r.closed.Load() {
		return nil, ErrClosed
	}
	if busy {
		err := Permanent(fmt.Errorf("step %q began while another was running: steps go one after another (for a loop in a loop, use Nested)", name))
		r.Fail(err)
		return nil, err
	}
	if st.unfinished != nil { // this step would build on half of the last one's work, and never run again
		r.inStep.Store(false)
		return nil, st.unfinished
	}
	step, err := r.nextStep(name, sort)
	if err != nil {
		r.inStep.Store(false)
		r.Fail(err)
		return nil, err
	}
	r.applyRoot()
	st.visited = step.Order + 1
	st.current = step
	step.active = !step.Finished
	step.since = time.Now()
	r.resuming.beginStep(r.Host.Clock)
	st.pulse.restart()
	if sort == SortPlain {
		r.plainStep.Store(step)
	} else if step.Units > 0 {
		st.pulse.earlier.Store(int64(max(step.Elapsed.Duration(), time.Millisecond)))
	}
	return step, nil
}

func (r *Run) nextStep(name, sort string) (*Step, error) {
	visited := r.lazyState.visited
	for _, stored := range r.allSteps()[visited:] {
		if stored.Sort == saved.SortManual {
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

// Enter is the boundary at the start of a step that has not finished. Its commit lets readers see where the job
// is, and need not be waited for, unless the end of the last step goes with it.
func (s *Step) Enter(ctx context.Context) error {
	r, cs := s.run, s.run.Commits()
	cs.Touch()
	if err := r.Pass(ctx); err != nil {
		return err
	}
	if cs.lagging {
		if err := cs.Flush(); err != nil {
			return err
		}
	}
	cs.timer.Reset(cs.interval)
	cs.hold()
	return r.Check(ctx)
}

// Commit waits until Redis has all that the step did, unless it may lag and has finished with no commit so far.
func (s *Step) Commit() error {
	cs := s.run.Commits()
	if !s.MayLag || !s.Finished || !cs.committer.holding() {
		return cs.Flush()
	}
	cs.lagging = true
	cs.hold()
	if cs.aborted.Load() {
		return cs.Flush() // for its error
	}
	return nil
}

// Finish marks the step as done, with whatever it staged outside a loop's units.
func (s *Step) Finish() {
	s.Finished = true
	s.run.applyRoot()
	s.Advance()
}

// Advance notes that a unit has finished and its effects are applied.
func (s *Step) Advance() {
	r := s.run
	r.advanced = true
	r.worked = true
	r.noteResumable()
}

// End commits a step and leaves it. If the step ended in an error that the
// handler may not drop, no other can begin, and the job fails with it even if the handler returns nil.
func (s *Step) End(unfinished error) error {
	r, st := s.run, s.run.lazyState
	var err error
	if s.active {
		st.root.Discard() // staged by a unit that did not finish
		err = s.Commit()
	}
	r.resuming.endStep(r.Host.Clock)
	st.pulse.restart()
	s.active = false
	st.current = nil
	st.unfinished = unfinished
	r.plainStep.Store(nil)
	r.inStep.Store(false)
	return err
}

// stepRecords returns copies that hold until its next call.
func (r *Run) stepRecords() []saved.Step {
	st := r.lazyState
	st.records = st.records[:0]
	for _, step := range r.allSteps() {
		st.records = append(st.records, step.Step)
	}
	return st.records
}

func (r *Run) saveSteps(c *Commit) {
	steps, now := r.activeSteps(), time.Now()
	for _, step := range steps {
		elapsed := now.Sub(step.since).Truncate(time.Millisecond)
		step.since = step.since.Add(elapsed)
		step.Elapsed += job.MillisIn(elapsed)
		step.Saved = job.MillisAt(now)
		c.SaveStep(&step.Step)
		step.saveReport(c)
	}
	c.Done, c.Failed = saved.CountRows(r.stepRecords())
}
