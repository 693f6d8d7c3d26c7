package testutil

import (
	"fmt"

	"github.com/baton/baton/internal/run"
)

// A Point is a boundary of a job.
type Point struct {
	name    string
	reached func() func(*run.Run, *run.Step) bool
}

// AfterUnit is the boundary after the n-th unit that runs from now on, in any loop. In a hand-written
// loop each call of Boundary ends a unit.
func AfterUnit(n int) Point {
	return Point{fmt.Sprintf("the end of unit %d", n), func() func(*run.Run, *run.Step) bool {
		var entered *run.Step
		units := 0
		return func(_ *run.Run, step *run.Step) bool {
			if step == nil || step == entered { // the first boundary of a step is its start
				units++
			}
			entered = step
			return units == n
		}
	}}
}

// AtStep is the start of the loop or step of a name.
func AtStep(name string) Point {
	return Point{fmt.Sprintf("step %q", name), func() func(*run.Run, *run.Step) bool {
		return func(_ *run.Run, step *run.Step) bool { return step != nil && step.Name == name }
	}}
}

// Interrupt runs jobs until one reaches the point, and stops it there as SIGTERM would. The test fails
// if none does. [Env.Drain] resumes the job.
func (e *Env) Interrupt(at Point) {
	e.t.Helper()
	e.stopAt(at, false)
}

// Crash is like [Env.Interrupt], but acts as kill -9 would: the job loses what it has not committed,
// and is recovered as a dead worker's. No commit is made by the clock, so that is all since the start of
// its step, unless its loop commits for another reason.
func (e *Env) Crash(at Point) {
	e.t.Helper()
	e.stopAt(at, true)
}

func (e *Env) stopAt(at Point, crash bool) {
	e.t.Helper()
	if !e.drive(at.reached(), crash) {
		e.t.Fatalf("no job reached %s", at.name)
	}
}

// EveryBoundary runs a job once for each boundary that it has, interrupted there and then resumed, and
// last with no interruption. Each round calls reset, then enqueue, and in the end check with the job's ID.
func (e *Env) EveryBoundary(reset func(), enqueue func() (id string, err error), check func(id string)) {
	e.t.Helper()
	for n, interrupted := 1, true; interrupted; n++ {
		e.round(n, func() {
			reset()
			id, err := enqueue()
			e.check(err)
			passed := 0
			interrupted = e.drive(func(*run.Run, *run.Step) bool { passed++; return passed == n }, false)
			if n == 1 && !interrupted {
				e.t.Fatal("the job reached no boundary")
			}
			e.Drain()
			check(id)
		})
		if e.t.Failed() {
			return
		}
	}
}

func (e *Env) round(n int, body func()) {
	defer func() {
		if e.t.Failed() {
			e.t.Logf("in the round that was to interrupt the job at boundary %d", n)
		}
	}()
	body()
}
