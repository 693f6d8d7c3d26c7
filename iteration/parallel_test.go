package iteration_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestParallelStopRepeatsNothingAndKeepsOrder(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var calls atomic.Int64
		var order []int
		enqueue := handle(env, func(ctx context.Context, job *bareJob) (err error) {
			order, _, err = iteration.Fold(ctx, job, "numbers", iteration.Slice(upTo(12)),
				func(_ context.Context, n int) (int, error) { calls.Add(1); return n, nil },
				func(order *[]int, n int) { *order = append(*order, n) }, iteration.Parallel(4))
			return err
		})
		env.EveryBoundary(func() { calls.Store(0) }, enqueue, func(id string) {
			env.Expect(id, worker.Completed, 12, 0)
			if calls.Load() != 12 || !slices.Equal(order, upTo(12)) {
				t.Errorf("%d calls gave %v", calls.Load(), order)
			}
		})
	})
}

func TestParallelRunsNAtOnce(t *testing.T) {
	env := testutil.New(t)
	var together sync.WaitGroup
	var running atomic.Int64
	together.Add(8)
	id := submit(t, env, eachOf(40, func(_ context.Context, n int) error {
		defer running.Add(-1)
		if running.Add(1) > 8 {
			t.Error("more than 8 units at once")
		}
		if n <= 8 {
			together.Done()
			together.Wait()
		}
		return nil
	}, iteration.Parallel(8)))
	env.Drain()
	env.Expect(id, worker.Completed, 40, 0)
}

func TestSlowUnitBoundsTheWindow(t *testing.T) {
	env := testutil.New(t)
	var released atomic.Bool
	full := make(chan struct{})
	id := submit(t, env, eachOf(100, func(_ context.Context, n int) error {
		switch {
		case n == 1:
			<-full
			released.Store(true)
		case n == 8:
			close(full)
		case n > 8 && !released.Load():
			t.Errorf("unit %d started while unit 1 was running", n)
		}
		return nil
	}, iteration.Parallel(2)))
	env.Drain()
	env.Expect(id, worker.Completed, 100, 0)
}

func TestParallelFailureSkipsNothing(t *testing.T) {
	for name, fail := range map[string]func() error{
		"error": func() error { return errors.New("boom") },
		"panic": func() error { panic("boom") },
	} {
		t.Run(name, func(t *testing.T) {
			env := testutil.New(t)
			var failed atomic.Bool
			id := submit(t, env, eachOf(50, func(_ context.Context, n int) error {
				if n == 20 && !failed.Swap(true) {
					return fail()
				}
				return nil
			}, iteration.Parallel(4)))
			env.Drain()
			env.Expect(id, worker.Retrying, 19, 0)
			wantError(t, env, id, worker.Retrying, "unit 20", "boom")
			env.Advance(time.Second)
			env.Drain()
			env.Expect(id, worker.Completed, 50, 0)
		})
	}
}

func TestParallelUnitsCanOpenCounters(t *testing.T) {
	env := testutil.New(t)
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		return eachOf(12, func(ctx context.Context, n int) error {
			progress.Rows(job, strconv.Itoa(n)).Done(ctx, 1)
			return nil
		}, iteration.Parallel(4), iteration.CommitEveryUnit())(ctx, job)
	})
	env.Drain()
	env.Expect(id, worker.Completed, 12, 0)
	if steps := env.Progress(id).Steps; len(steps) != 13 || steps[12].Done != 1 {
		t.Fatalf("steps %+v", steps)
	}
}
