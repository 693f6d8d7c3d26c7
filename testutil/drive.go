package testutil

import (
	"context"
	"fmt"
	"sync"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/clock"
	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/run"
)

// maxRuns ends a Drain that never would, such as one of a job that snoozes for no time.
const maxRuns = 100_000

// Drain runs jobs until none is ready, which resumes any that was interrupted or crashed. Those that are
// scheduled or backing off wait for [Env.Advance].
//
// It also does the work of each [worker.SteppedService] that was added to the worker: it relays the outbox
// of a sqldb.DB, and fires the tasks of a recurring.Scheduler.
func (e *Env) Drain() {
	e.t.Helper()
	if e.armed != nil && !e.armed.stopped {
		stopped := e.drive(e.armed)
		if !stopped {
			return
		}
	}
	e.drive(new(plan))
}

// drive steps the worker until nothing is left to do or the plan has stopped it, and reports whether it did.
func (e *Env) drive(p *plan) (stopped bool) {
	e.t.Helper()
	ctx := e.t.Context()
	err := bridge.Engine(e.Worker).Step(ctx, clock.Still{}, p, func(stepper *engine.Stepper) error {
		return e.work(ctx, stepper, p)
	})
	if err != nil {
		e.t.Fatalf("worker: %v", err)
	}
	if p.runs >= maxRuns {
		e.t.Fatalf("jobs were still ready after %d runs", maxRuns)
	}
	return p.stopped
}

func (e *Env) work(ctx context.Context, stepper *engine.Stepper, p *plan) error {
	if err := e.services.start(ctx, bridge.Engine(e.Worker)); err != nil {
		return err
	}
	for range maxRuns {
		err := stepper.RunJobs(ctx)
		if err != nil || p.Done() {
			return err
		}
		worked, err := e.services.step(ctx, e.passMoment)
		if err != nil || !worked {
			return err
		}
	}
	return fmt.Errorf("its services still had work after %d steps", maxRuns)
}

// A plan stops the worker at the first point that it chooses. The zero value chooses none.
type plan struct {
	fault        run.Fault            // Terminate or Crash
	boundary     func(*run.Step) bool // chooses among boundaries
	beforeCommit func() bool          // among commits that are about to be made
	beforeReport func() bool          // among runs that have ended
	commitAlways bool                 // at each boundary that is not chosen

	mu      sync.Mutex // the units of a parallel loop can commit
	stopped bool
	runs    int
}

// stopIf reports whether the worker stops here, which it does once.
func (p *plan) stopIf(chosen func() bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped || chosen == nil {
		return false
	}
	p.stopped = chosen()
	return p.stopped
}

// AtBoundary implements engine.Test.
func (p *plan) AtBoundary(step *run.Step) run.Fault {
	switch {
	case p.boundary != nil && p.stopIf(func() bool { return p.boundary(step) }):
		return p.fault
	case p.commitAlways:
		return run.EarlyCommit
	}
	return run.NoFault
}

// CrashBeforeCommit implements engine.Test.
func (p *plan) CrashBeforeCommit() bool { return p.stopIf(p.beforeCommit) }

// CrashBeforeReport implements engine.Test.
func (p *plan) CrashBeforeReport() bool {
	p.runs++
	p.stopIf(p.beforeReport)
	return p.stopped && p.fault == run.Crash
}

// Done implements engine.Test.
func (p *plan) Done() bool { return p.stopped || p.runs >= maxRuns }
