package main

import (
	"context"
	"fmt"
	"time"

	"github.com/baton/baton/worker"
)

var (
	plain     = define[args]("plain")
	errSnooze = worker.Snooze(300 * time.Millisecond)
)

// plainJobs record no progress, so most of them take the exchange's fast path.
func plainJobs(r *round) feature {
	return feature{
		weight: 5,
		handle: func(p *process, w *worker.Worker) { serve(p, w, plain, atOneGo) },
		produce: func(d dice, a args) {
			if d.oneIn(2) {
				r.enqueue(plain, d, a)
				return
			}
			batch := make([]args, d.between(2, 6))
			for i := range batch {
				batch[i] = newArgs(d, fmt.Sprint(a.Name, "+", i))
				r.locked(func() { r.expect(batch[i]) })
			}
			ids, err := plain.EnqueueMany(context.Background(), r.producer.client, batch)
			for i, id := range ids {
				r.accept(id, batch[i], err)
			}
		},
	}
}

// atOneGo is the body of a job with no loop. It may fail, or snooze once.
func atOneGo(ctx context.Context, x *run) error {
	select {
	case <-time.After(x.args.slowestUnit()):
	case <-ctx.Done():
		return ctx.Err()
	}
	if !x.awake() {
		return errInjected
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	switch {
	case x.args.Broken > 0 && !x.mended:
		return errBroken
	case x.args.Seed%8 == 0 && len(x.job.claims) == 1:
		return errSnooze
	}
	return nil
}
