package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

func init() {
	register(
		comparison{
			name: "fair-backlog", work: "100 tenants' jobs beside one tenant's million of 10 ms, from enqueue to start, 99th percentile",
			unit: "ms", lowerIsBetter: true, limit: 100, contenders: alone(besideBacklog),
		},
		comparison{
			name: "fair-long", work: "a tenant's job when another's loops have filled every slot for a minute, from enqueue to start",
			unit: "ms", lowerIsBetter: true, limit: 1000, contenders: alone(besideLongLoops), onlyWaits: true,
		},
		comparison{
			name: "fair-share", work: "starts of three backlogged tenants of weights 1, 2 and 4, furthest from its share",
			unit: "%", lowerIsBetter: true, limit: 5, contenders: alone(weightedShares),
		},
		comparison{
			name: "drain-fair", work: "no-op jobs of 10,000 tenants; asynq's have none", unit: "jobs/s", target: 4,
			contenders: among([]system{batonSystem, asynqSystem}, drainRate(load{Concurrency: 50, Tenants: 10_000})),
		},
	)
}

type tenantArgs struct {
	N      int `json:"n"`
	Tenant int `json:"tenant"`
}

var tenantJob = worker.Define[tenantArgs]("bench.tenant", worker.Tenant("tenant"))

func (r rig) handleTenants(concurrency int, handle func(context.Context, *worker.Job[tenantArgs]) error) {
	r.work(worker.Config{Concurrency: concurrency}, func(w *worker.Worker) { tenantJob.Handle(w, handle) })
}

func (r rig) fillTenant(tenant, n int, options ...worker.EnqueueOption) error {
	return fill(r, tenantJob, n, func(i int) tenantArgs { return tenantArgs{i, tenant} }, options...)
}

// timeStart enqueues a tenant's job, and returns how many milliseconds later its handler sent the time.
func (r rig) timeStart(tenant int, started <-chan time.Time) (float64, error) {
	enqueued := time.Now()
	if _, err := tenantJob.Enqueue(r.ctx, r.client, tenantArgs{Tenant: tenant}); err != nil {
		return 0, err
	}
	select {
	case at := <-started:
		return milliseconds(at.Sub(enqueued)), nil
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}

// besideBacklog has all the other tenants enqueue at the same moment.
func besideBacklog(r rig) (float64, error) {
	const others = 100
	if err := r.fillTenant(1, r.size(1_000_000)); err != nil {
		return 0, err
	}
	started := make([]chan time.Time, 2+others)
	for i := range started {
		started[i] = make(chan time.Time, 1)
	}
	r.handleTenants(50, func(_ context.Context, job *worker.Job[tenantArgs]) error {
		if job.Args.Tenant > 1 {
			started[job.Args.Tenant] <- time.Now()
		}
		time.Sleep(10 * time.Millisecond)
		return nil
	})
	time.Sleep(time.Second)

	waits := make([]float64, others)
	var callers errgroup.Group
	for i := range others {
		callers.Go(func() (err error) {
			waits[i], err = r.timeStart(2+i, started[2+i])
			return err
		})
	}
	err := callers.Wait()
	slices.Sort(waits)
	return waits[others*99/100-1], err
}

func besideLongLoops(r rig) (float64, error) {
	const slots, unit = 10, 10 * time.Millisecond
	started := make(chan time.Time, 1)
	r.handleTenants(slots, func(ctx context.Context, job *worker.Job[tenantArgs]) error {
		if job.Args.Tenant > 1 {
			started <- time.Now()
			return nil
		}
		_, err := iteration.Each(ctx, job, "rows", iteration.Range(1, int64(time.Hour/unit)), func(context.Context, int64) error {
			time.Sleep(unit)
			return nil
		})
		return err
	})
	if err := r.fillTenant(1, 10*slots); err != nil {
		return 0, err
	}
	time.Sleep(time.Minute + rand.N(time.Second)) // in step with no timer of the worker's
	return r.timeStart(2, started)
}

func weightedShares(r rig) (worst float64, _ error) {
	weights, counted := []int{1, 2, 4}, r.size(70_000)
	for _, weight := range weights {
		if err := r.fillTenant(weight, counted, worker.Weight(weight)); err != nil {
			return 0, err
		}
	}
	var mu sync.Mutex
	starts, total := map[int]int{}, 0
	r.handleTenants(50, func(_ context.Context, job *worker.Job[tenantArgs]) error {
		mu.Lock()
		defer mu.Unlock()
		if total < counted {
			starts[job.Args.Tenant]++
			total++
		}
		return nil
	})
	if err := r.awaitDrained(); err != nil {
		return 0, err
	}
	mu.Lock()
	defer mu.Unlock()
	for _, weight := range weights {
		share := float64(counted*weight) / (1 + 2 + 4)
		worst = max(worst, 100*math.Abs(float64(starts[weight])-share)/share)
	}
	r.note = fmt.Sprint(starts[1], ", ", starts[2], " and ", starts[4], " starts")
	return worst, nil
}
