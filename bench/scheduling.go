package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/worker"
)

func init() {
	register(
		comparison{
			name: "scheduled", work: "from due to started on an idle worker, worst of 100", unit: "ms", lowerIsBetter: true, limit: 100,
			contenders: alone(lateness),
		},
		comparison{
			name: "promote", work: "the longest script while a million jobs fall due at once", unit: "ms", lowerIsBetter: true, limit: 10,
			contenders: alone(promoteMany),
		},
		comparison{
			name: "hot-key", work: "limited jobs beside one key with a million waiters", unit: "jobs/s", target: 0.9,
			contenders: []contender{{baton, onRig(besideWaiters(1_000_000))}, {"no waiters", onRig(besideWaiters(0))}},
		},
	)
}

func lateness(r rig) (float64, error) {
	kind, late := worker.Define[time.Time]("due"), make(chan time.Duration, 100)
	r.work(worker.Config{}, func(w *worker.Worker) {
		kind.Handle(w, func(_ context.Context, job *worker.Job[time.Time]) error { late <- time.Since(job.Args); return nil })
	})
	for range cap(late) {
		due := time.Now().Add(50*time.Millisecond + rand.N(2*time.Second))
		if _, err := kind.Enqueue(r.ctx, r.client, due, worker.At(due)); err != nil {
			return 0, err
		}
	}
	if err := r.awaitDrained(); err != nil {
		return 0, err
	}
	var all []time.Duration
	for range cap(late) {
		all = append(all, <-late)
	}
	if early := slices.Min(all); early < 0 {
		return 0, fmt.Errorf("a job started %v early", -early)
	}
	return milliseconds(slices.Max(all)), nil
}

// fill enqueues n jobs without holding them all in memory.
func fill[A any](r rig, kind *worker.Kind[A], n int, args func(int) A, options ...worker.EnqueueOption) error {
	for first := 0; first < n; first += 10_000 {
		batch := make([]A, min(10_000, n-first))
		for i := range batch {
			batch[i] = args(first + i)
		}
		if _, err := kind.EnqueueMany(r.ctx, r.client, batch, options...); err != nil {
			return err
		}
	}
	return nil
}

func numbered(n int) jobArgs { return jobArgs{N: n} }

func doNothing[A any](context.Context, *worker.Job[A]) error { return nil }

func promoteMany(r rig) (float64, error) {
	if err := fill(r, plainJob, r.size(1_000_000), numbered, worker.At(time.Now().Add(time.Hour))); err != nil {
		return 0, err
	}
	return r.longestCall(func() error {
		bridge.Store(r.client).Advance(time.Hour)
		r.work(worker.Config{Concurrency: 50}, func(w *worker.Worker) { plainJob.Handle(w, doNothing) })
		return r.awaitDrained()
	})
}

func besideWaiters(waiters int) func(rig) (float64, error) {
	return func(r rig) (float64, error) {
		n := r.size(100_000)
		err := errors.Join(
			fill(r, limitedJob, r.size(waiters)+1, func(i int) keyedArgs { return keyedArgs{i, -1} }),
			fill(r, limitedJob, n, func(i int) keyedArgs { return keyedArgs{i, i % 1000} }),
		)
		if err != nil {
			return 0, err
		}
		var handled atomic.Int64
		all, start := make(chan struct{}), time.Now()
		r.work(worker.Config{Concurrency: 50}, func(w *worker.Worker) {
			limitedJob.Handle(w, func(ctx context.Context, job *worker.Job[keyedArgs]) error {
				if job.Args.Key < 0 { // it holds the hot key throughout
					select {
					case <-all:
					case <-ctx.Done():
					}
				} else if handled.Add(1) == int64(n) {
					close(all)
				}
				return nil
			})
		})
		select {
		case <-all:
		case <-r.ctx.Done():
		}
		return float64(n) / time.Since(start).Seconds(), r.ctx.Err()
	}
}
