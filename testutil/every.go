package testutil

import (
	"errors"
	"fmt"

	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/worker"
)

// EveryBoundary runs a job once for each boundary that it has, interrupted there and then resumed, and
// last with no interruption. Each round calls reset, then enqueue, and in the end check with the job's ID.
// If the job has to wait, check may call Advance and Drain: the points that come then count too.
func (e *Env) EveryBoundary(reset func(), enqueue func() (id string, err error), check func(id string)) {
	e.t.Helper()
	points := e.everyPoint(trial{reset: reset, enqueue: enqueue, check: check}, "interrupt the job", func(c *countdown) *plan {
		return &plan{fault: run.Terminate, boundary: c.atBoundary}
	})
	if points == 0 && !e.t.Failed() {
		e.t.Fatal("the job reached no boundary")
	}
}

// EveryCrash is like [Env.EveryBoundary], but acts as kill -9 would, and at more points:
//
//   - at each boundary, where a unit has had its effect and is not yet committed
//   - before each commit, such as that of a step which has had its effect, or of a unit's SQL transaction
//   - after a run's last commit, before its outcome is reported
//
// It goes through the boundaries twice: losing all since the step began, and losing only the last unit.
// So work is done again, and check should find that this did no harm. The test fails if check leaves a job
// that was not crashed short of its end.
func (e *Env) EveryCrash(reset func(), enqueue func() (id string, err error), check func(id string)) {
	e.t.Helper()
	job := trial{reset: reset, enqueue: enqueue, check: check, mustEnd: true}
	points := e.everyPoint(job, "crash the job", func(c *countdown) *plan {
		return &plan{fault: run.Crash, boundary: c.atBoundary, beforeCommit: c.beforeCommit, beforeReport: c.beforeReport}
	})
	if e.t.Failed() {
		return
	}
	if points == 0 {
		e.t.Fatal("no job ran")
	}
	e.everyPoint(job, "commit each unit and crash the job", func(c *countdown) *plan {
		return &plan{fault: run.Crash, boundary: c.atBoundary, commitAlways: true}
	})
}

// A trial is a job that can be run many times over.
type trial struct {
	reset   func()
	enqueue func() (id string, err error)
	check   func(id string)
	mustEnd bool
}

// everyPoint runs a round for each point that a plan can stop at, and then one that is not stopped. It ends
// early if the test fails, and returns how many rounds were stopped.
func (e *Env) everyPoint(job trial, aim string, planFor func(*countdown) *plan) (points int) {
	e.t.Helper()
	for {
		c := &countdown{left: points + 1}
		stopped := e.round(job, aim, c, planFor(c))
		if !stopped || e.t.Failed() {
			return points
		}
		points++
	}
}

func (e *Env) round(job trial, aim string, c *countdown, p *plan) (stopped bool) {
	e.t.Helper()
	defer func() {
		e.t.Helper()
		switch {
		case !e.t.Failed():
		case c.left == 0:
			e.t.Logf("in the round that was to %s %s", aim, c.where)
		default:
			e.t.Log("in a round that had not stopped the job")
		}
	}()
	job.reset()
	id, err := job.enqueue()
	e.check(err)
	e.armed = p // also through check, which may advance the clock and drain again
	defer func() { e.armed = nil }()
	e.Drain()
	job.check(id)
	if job.mustEnd && !p.stopped && !e.t.Failed() {
		e.requireEnded(id)
	}
	return p.stopped
}

// requireEnded keeps a job that is waiting from passing for one that has no points left.
func (e *Env) requireEnded(id string) {
	e.t.Helper()
	status, err := e.Client.Status(e.t.Context(), id)
	if errors.Is(err, worker.ErrNotFound) {
		return
	}
	e.check(err)
	if !status.State.Ended() {
		e.t.Fatalf("job %s is still %s, so its later points were not tried: let check call Advance and Drain until it ends, or cancel it", id, status.State)
	}
}

// A countdown chooses the n-th point that it is asked about, and can say where that was.
type countdown struct {
	left       int
	where      string // the last point
	boundaries int
	step       string // that of the last boundary, as a phrase
}

func (c *countdown) pass(where string) (chosen bool) {
	c.where = where
	c.left--
	return c.left == 0
}

func (c *countdown) atBoundary(step *run.Step) bool {
	c.boundaries++
	c.step = ""
	if step != nil {
		c.step = fmt.Sprintf(", in %s %q", step.Sort, step.Name)
	}
	return c.pass(fmt.Sprintf("at boundary %d%s", c.boundaries, c.step))
}

func (c *countdown) beforeCommit() bool {
	return c.pass(fmt.Sprintf("before a commit that follows boundary %d%s", c.boundaries, c.step))
}

func (c *countdown) beforeReport() bool { return c.pass("before the end of a run was reported") }
