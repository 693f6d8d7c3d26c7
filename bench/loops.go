package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

func init() {
	register(
		comparison{
			name: "loop", work: "a loop over a slice, commits on", unit: "ns/unit", lowerIsBetter: true, limit: 100,
			contenders: alone(loopCost),
		},
		comparison{
			name: "ids", work: "recording processed IDs, a boundary after each", unit: "IDs/s", target: 20,
			contenders: []contender{{baton, onRig(recordRate)}, {"SADD", onRig(saddRate)}},
		},
		comparison{
			name: "ids-dense", work: "Redis memory for ten million dense integer IDs", unit: "bytes/ID", lowerIsBetter: true, limit: 5,
			contenders: alone(func(r rig) (float64, error) { return idMemory(r, r.size(10_000_000), func(i int) int { return i }) }),
		},
		comparison{
			name: "ids-sparse", work: "Redis memory for a million random integer IDs", unit: "bytes/ID", lowerIsBetter: true, target: 1 / 1.1,
			contenders: idMemoryBesideASet(func(int) int { return rand.Int() }),
		},
		comparison{
			name: "ids-uuid", work: "Redis memory for a million UUIDs", unit: "bytes/ID", lowerIsBetter: true, target: 1 / 1.1,
			contenders: idMemoryBesideASet(func(int) string { return fmt.Sprintf("%016x-%016x-00", rand.Uint64(), rand.Uint64()) }),
		},
		comparison{
			name: "parallel", work: "5 ms units, 32 at once", unit: "units/s", target: 25,
			contenders: []contender{{baton, onRig(parallelRate(32))}, {"one at once", onRig(parallelRate(1))}},
		},
		comparison{
			name: "pause", work: "from Pause to paused, for a loop of 1 ms units, worst of 20", unit: "ms", lowerIsBetter: true, limit: 250,
			contenders: alone(pauseTime),
		},
	)
}

func loopCost(r rig) (float64, error) {
	values, sum := make([]int32, r.size(50_000_000)), 0
	took, err := r.timeJob(func(ctx context.Context, job *bareJob) error {
		_, err := iteration.Each(ctx, job, "loop", iteration.Slice(values), func(context.Context, int32) error { sum++; return nil })
		return err
	})
	if err == nil && sum != len(values) {
		err = fmt.Errorf("%d of %d units ran", sum, len(values))
	}
	return float64(took) / float64(len(values)), err
}

// recordIDs is a hand-written loop. It returns once Redis has every ID.
func recordIDs[T progress.ID](ctx context.Context, job *bareJob, n int, id func(int) T) error {
	done := progress.IDs[T](job, "ids")
	for i := range n {
		done.Add(ctx, id(i))
		if err := job.Boundary(ctx); err != nil {
			return err
		}
	}
	return iteration.Do(ctx, job, "commit", func(context.Context) error { return nil })
}

func recordRate(r rig) (float64, error) {
	n := r.size(3_000_000)
	took, err := r.timeJob(func(ctx context.Context, job *bareJob) error {
		return recordIDs(ctx, job, n, func(i int) int { return i })
	})
	return float64(n) / took.Seconds(), err
}

func saddRate(r rig) (float64, error) {
	next := 0
	return r.rate(func(n int) (time.Duration, error) {
		start := time.Now()
		for range n {
			next++
			if r.rdb.SAdd(r.ctx, "ids", next).Val() != 1 {
				return 0, fmt.Errorf("ID %d was not added", next)
			}
		}
		return time.Since(start), nil
	})
}

func (r rig) memoryEach(n int, fill func() error) (float64, error) {
	grown, err := meter{r.rdb, "Memory", []string{"used_memory"}}.during(r.ctx, fill)
	return grown / float64(n), err
}

func idMemory[T progress.ID](r rig, n int, id func(int) T) (each float64, err error) {
	_, err = r.timeJob(func(ctx context.Context, job *bareJob) (err error) {
		each, err = r.memoryEach(n, func() error { return recordIDs(ctx, job, n, id) })
		return err
	})
	return each, err
}

func idMemoryBesideASet[T progress.ID](id func(int) T) []contender {
	const n = 1_000_000
	plain := func(r rig) (float64, error) {
		return r.memoryEach(r.size(n), func() (err error) {
			for added := 0; added < r.size(n) && err == nil; added += 1000 {
				members := make([]any, 1000)
				for i := range members {
					members[i] = id(i)
				}
				err = r.rdb.SAdd(r.ctx, "ids", members...).Err()
			}
			return err
		})
	}
	return append(alone(func(r rig) (float64, error) { return idMemory(r, r.size(n), id) }), contender{"one set", onRig(plain)})
}

func sleepers(ctx context.Context, job *bareJob, n int64, each time.Duration, options ...iteration.Option) error {
	_, err := iteration.Each(ctx, job, "loop", iteration.Range(1, n), func(context.Context, int64) error {
		time.Sleep(each)
		return nil
	}, options...)
	return err
}

func parallelRate(width int) func(rig) (float64, error) {
	return func(r rig) (float64, error) {
		n := r.size(300) * width
		took, err := r.timeJob(func(ctx context.Context, job *bareJob) error {
			return sleepers(ctx, job, int64(n), 5*time.Millisecond, iteration.Parallel(width))
		})
		return float64(n) / took.Seconds(), err
	}
}

func pauseTime(r rig) (float64, error) {
	kind := worker.Define[struct{}]("endless")
	r.work(worker.Config{}, func(w *worker.Worker) {
		kind.Handle(w, func(ctx context.Context, job *bareJob) error { return sleepers(ctx, job, 1<<60, time.Millisecond) })
	})
	id, err := kind.Enqueue(r.ctx, r.client, struct{}{})
	act := func(action func(context.Context, string) error, state worker.State) {
		if err == nil {
			err = action(r.ctx, id)
		}
		if err == nil {
			err = await(r.ctx, "the job to be "+string(state), 200*time.Microsecond, func() (bool, error) {
				status, err := r.client.Status(r.ctx, id)
				return err == nil && status.State == state, err
			})
		}
	}
	var worst time.Duration
	for range 20 {
		time.Sleep(rand.N(50 * time.Millisecond))
		start := time.Now()
		act(r.client.Pause, worker.Paused)
		worst = max(worst, time.Since(start))
		act(r.client.Resume, worker.Running)
	}
	return milliseconds(worst), err
}
