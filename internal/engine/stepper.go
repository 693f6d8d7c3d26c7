package engine

import (
	"context"
	"errors"

	"github.com/baton/baton/internal/clock"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/run"
)

// A Test decides what happens to the jobs that a Stepper runs.
type Test interface {
	run.Probe
	// CrashBeforeReport is asked when a run has ended and made its last commit.
	CrashBeforeReport() bool
	// Done is asked after each run and step, and reports whether the worker is to stop.
	Done() bool
}

// A Stepper is an instance with one slot and no loops. It takes their steps one at a time on the calling
// goroutine, so that nothing happens unless a test asks for it.
type Stepper struct {
	instance   *instance
	exchangers []*exchanger // one for each session
	test       Test
}

// Step starts a worker, gives it to use, and stops it. A job that the test has crashed is then recovered as
// any dead worker's is.
func (e *Engine) Step(ctx context.Context, clock clock.Clock, test Test, use func(*Stepper) error) error {
	config := e.Config
	config.Concurrency = 1
	return e.withInstance(ctx, config, clock, test, func(in *instance) error {
		st := &Stepper{instance: in, test: test}
		err := st.start(ctx)
		if err == nil {
			err = use(st)
		}
		return errors.Join(err, st.stop(ctx))
	})
}

func (st *Stepper) start(ctx context.Context) error {
	for _, s := range st.instance.sessions {
		if err := s.publishKinds(ctx); err != nil {
			return err
		}
		if err := s.heartbeat(ctx); err != nil {
			return err
		}
		st.exchangers = append(st.exchangers, s.newExchanger(1))
	}
	return nil
}

// RunJobs runs jobs until none is ready, or the test is done.
func (st *Stepper) RunJobs(ctx context.Context) error {
	for busy := true; busy; {
		busy = false
		for _, e := range st.exchangers {
			if st.test.Done() {
				return nil
			}
			worked, err := st.turn(ctx, e)
			if err != nil {
				return err
			}
			busy = busy || worked
		}
	}
	return nil
}

// turn runs at most one of a partition's jobs, reports it, and does the partition's maintenance.
func (st *Stepper) turn(ctx context.Context, e *exchanger) (worked bool, err error) {
	s := e.session
	s.Due() // no signal is listened for, so every claim is a poll
	poll := e.prepare(true)
	if err := poll.send(ctx); err != nil {
		return false, err
	}
	for _, c := range e.receive(poll) {
		c.execute()
		if st.test.CrashBeforeReport() {
			s.mu.Lock()
			s.takeReports(new(queue.Request))
			s.mu.Unlock()
			return true, nil
		}
	}
	worked = poll.answer.More || poll.answer.NextDue == 0 || !s.idle()

	if e.gap {
		if err := s.reconcile(ctx); err != nil {
			return false, err
		}
		e.gap = false
	}
	for !s.idle() {
		report := e.prepare(false)
		if err := report.send(ctx); err != nil {
			return false, err
		}
		e.receive(report)
	}
	done, err := s.maintain(ctx)
	s.sweepLeftovers(ctx)
	return worked || done.worked, err
}

func (st *Stepper) stop(ctx context.Context) error {
	var errs []error
	for _, s := range st.instance.sessions {
		errs = append(errs, s.retire(ctx), s.recoverOrphans(ctx))
	}
	return errors.Join(append(errs, st.instance.stats.Flush(ctx))...)
}
