package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/baton/baton/internal/testkit/testenv"
)

// recoveryTime kills a worker in the middle of a job, and times how long a second one, already
// running, takes to start that job.
func recoveryTime(t *trial, s system) (float64, error) {
	cycle, patience := 30*time.Second, 65*time.Second
	if t.quick {
		cycle, patience = 3*time.Second, 20*time.Second
	}
	d, addr, err := s.open(t)
	if err != nil {
		return 0, err
	}
	if _, err := d.enqueue(t.ctx, load{Jobs: 1, Callers: 1, Batch: 1}); err != nil {
		return 0, err
	}
	victim, err := t.start(s.holder(addr), "holding\n")
	if err != nil {
		return 0, err
	}
	heir, err := t.start(s.holder(addr), "ready\n")
	if err != nil {
		return 0, err
	}

	// The result depends on where the kill falls among renewals and sweeps, so the runs spread it
	// over the slowest of their cycles.
	share := cycle / time.Duration(t.rounds)
	if held, err := holdsWithin(t.ctx, heir, share*time.Duration(t.round)+rand.N(share)); err != nil {
		return 0, err
	} else if held {
		return 0, errors.New("the second worker took the job while the first was alive")
	}

	killed := time.Now()
	victim.Kill()
	held, err := holdsWithin(t.ctx, heir, patience)
	t.gaveUp = !held
	return time.Since(killed).Seconds(), err
}

func holdsWithin(ctx context.Context, worker *testenv.Process, d time.Duration) (held bool, err error) {
	deadline := time.Now().Add(d)
	err = await(ctx, "a worker to take the job", 10*time.Millisecond, func() (bool, error) {
		select {
		case <-worker.Exited():
			return false, errors.New("the second worker ended: " + worker.Output())
		default:
			held = strings.Contains(worker.Output(), "holding\n")
			return held || time.Now().After(deadline), nil
		}
	})
	return held, err
}
