package testutil

import (
	"fmt"

	"github.com/baton/baton/internal/run"
)

// A Point is a boundary of a job.
type Point struct {
	name    string
	reached func() func(*run.Step) bool
}

// AfterUnit is the boundary after the n-th unit that runs from now on, in any loop. In a hand-written
// loop each call of Boundary ends a unit.
func AfterUnit(n int) Point {
	return Point{fmt.Sprintf("the end of unit %d", n), func() func(*run.Step) bool {
		var entered *run.Step
		units := 0
		return func(step *run.Step) bool {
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
	return Point{fmt.Sprintf("step %q", name), func() func(*run.Step) bool {
		return func(step *run.Step) bool { return step != nil && step.Name == name }
	}}
}

// Interrupt runs jobs until one reaches the point, and stops it there as SIGTERM would. The test fails
// if none does. [Env.Drain] resumes the job.
func (e *Env) Interrupt(at Point) {
	e.t.Helper()
	e.stopAt(at, run.Terminate)
}

// Crash is like [Env.Interrupt], but acts as kill -9 would: the job loses what it has not committed,
// and is recovered as a dead worker's. No commit is made by the clock, so that is all since the start of
// its step, unless its loop commits for another reason.
func (e *Env) Crash(at Point) {
	e.t.Helper()
	e.stopAt(at, run.Crash)
}

func (e *Env) stopAt(at Point, fault run.Fault) {
	e.t.Helper()
	if !e.drive(&plan{fault: fault, boundary: at.reached()}) {
		e.t.Fatalf("no job reached %s", at.name)
	}
}
