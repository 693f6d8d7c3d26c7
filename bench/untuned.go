package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/worker"
)

// These try shapes of load that the hot paths were not written for. Most compare with Baton's own plain case.
func init() {
	beside := func(measure func(rig) (float64, error)) []contender {
		return append(alone(measure), contender{"plain", onRig(spreadOver(1, 1))})
	}
	register(
		comparison{name: "backlog", work: "draining while ten million jobs are queued", unit: "jobs/s", target: 0.5, contenders: beside(deepBacklog)},
		comparison{name: "many-queues", work: "no-op jobs over 200 queues", unit: "jobs/s", target: 0.25, contenders: beside(spreadOver(200, 1))},
		comparison{name: "many-kinds", work: "no-op jobs of 500 kinds in one queue", unit: "jobs/s", target: 0.25, contenders: beside(spreadOver(1, 500))},
		comparison{name: "mixed", work: "no-op jobs beside 25 long loops, concurrency 75", unit: "jobs/s", target: 0.8, contenders: beside(mixedLoad)},
		comparison{
			name: "idle-workers", work: "Redis CPU for 100 workers that share 100 jobs a second", unit: "% of a core", lowerIsBetter: true, limit: 10,
			contenders: alone(idleFleet),
		},
		comparison{
			name: "many-loops", work: "Redis CPU for 1,000 loops that each commit every 100 ms", unit: "% of a core", lowerIsBetter: true, limit: 50,
			contenders: alone(manyLoops),
		},
	)
}

// timeDrain starts a worker, and returns the rate of its first n jobs.
func (r rig) timeDrain(n int, config worker.Config, kinds []*worker.Kind[jobArgs], also func(*worker.Worker)) (float64, error) {
	var handled atomic.Int64
	all, start := make(chan struct{}), time.Now()
	r.work(config, func(w *worker.Worker) {
		for _, kind := range kinds {
			kind.Handle(w, func(context.Context, *worker.Job[jobArgs]) error {
				if handled.Add(1) == int64(n) {
					close(all)
				}
				return nil
			})
		}
		if also != nil {
			also(w)
		}
	})
	select {
	case <-all:
	case <-r.ctx.Done():
	}
	return float64(n) / time.Since(start).Seconds(), r.ctx.Err()
}

func spreadOver(queues, kindCount int) func(rig) (float64, error) {
	return func(r rig) (float64, error) {
		var kinds []*worker.Kind[jobArgs]
		for i := range max(queues, kindCount) {
			kinds = append(kinds, worker.Define[jobArgs](fmt.Sprint("kind.", i%kindCount, ".", i%queues), worker.Queue(fmt.Sprint("queue.", i%queues))))
		}
		// Lanes take turns, a job or a few at a time, as they do when many callers enqueue.
		n, run := r.size(200_000), max(1000/len(kinds), 1)
		for i := range n / run {
			if err := fill(r, kinds[i%len(kinds)], run, numbered); err != nil {
				return 0, err
			}
		}
		return r.timeDrain(n, worker.Config{Concurrency: 50}, kinds, nil)
	}
}

func deepBacklog(r rig) (float64, error) {
	if err := fill(r, plainJob, r.size(10_000_000), numbered); err != nil {
		return 0, err
	}
	return r.timeDrain(r.size(500_000), worker.Config{Concurrency: 50}, []*worker.Kind[jobArgs]{plainJob}, nil)
}

var endlessJob = worker.Define[struct{}]("endless", worker.Priority(1))

func handleEndless(w *worker.Worker, unit time.Duration, started func()) {
	endlessJob.Handle(w, func(ctx context.Context, job *bareJob) error {
		started()
		return sleepers(ctx, job, 1<<60, unit)
	})
}

func mixedLoad(r rig) (float64, error) {
	n := r.size(200_000)
	if _, err := endlessJob.EnqueueMany(r.ctx, r.client, make([]struct{}, 25)); err != nil {
		return 0, err
	}
	if err := fill(r, plainJob, n, numbered); err != nil {
		return 0, err
	}
	return r.timeDrain(n, worker.Config{Concurrency: 75}, []*worker.Kind[jobArgs]{plainJob}, func(w *worker.Worker) {
		handleEndless(w, 5*time.Millisecond, func() {})
	})
}

// redisLoad returns the share of a core that Redis used during work.
func (r rig) redisLoad(work func() error) (float64, error) {
	start := time.Now()
	used, err := meter{r.rdb, "CPU", []string{"used_cpu_sys", "used_cpu_user"}}.during(r.ctx, work)
	return 100 * used / time.Since(start).Seconds(), err
}

func idleFleet(r rig) (float64, error) {
	waits := make(chan time.Duration, r.size(500))
	kind := worker.Define[time.Time]("timed")
	for range 100 {
		r.work(worker.Config{}, func(w *worker.Worker) {
			kind.Handle(w, func(_ context.Context, job *worker.Job[time.Time]) error { waits <- time.Since(job.Args); return nil })
		})
	}
	time.Sleep(time.Second)
	var all []time.Duration
	load, err := r.redisLoad(func() error {
		for tick := time.Tick(10 * time.Millisecond); len(all) < cap(waits); all = append(all, <-waits) {
			<-tick
			if _, err := kind.Enqueue(r.ctx, r.client, time.Now()); err != nil {
				return err
			}
		}
		return nil
	})
	slices.Sort(all)
	if err == nil {
		r.note = fmt.Sprintf("pickup median %.2f ms, worst %.1f ms", milliseconds(all[len(all)/2]), milliseconds(all[len(all)-1]))
	}
	return load, err
}

func manyLoops(r rig) (float64, error) {
	var running sync.WaitGroup
	running.Add(1000)
	if _, err := endlessJob.EnqueueMany(r.ctx, r.client, make([]struct{}, 1000)); err != nil {
		return 0, err
	}
	r.work(worker.Config{Concurrency: 1000}, func(w *worker.Worker) { handleEndless(w, 10*time.Millisecond, running.Done) })
	running.Wait()
	return r.redisLoad(func() error { time.Sleep(2 * time.Second); return nil })
}
