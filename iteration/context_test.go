package iteration_test

import (
	"context"
	"slices"
	"testing"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

// withOuterContext records an ID in the Start callback and one in each unit, all with the handler's context.
func withOuterContext(missing *[]int, options ...iteration.Option) func(context.Context, *bareJob) error {
	return func(ctx context.Context, job *bareJob) (err error) {
		done := progress.IDs[int](job, "done")
		if *missing, err = done.Missing(ctx, []int{0, 1, 2, 3}); err != nil {
			return err
		}
		start := iteration.On(iteration.Callbacks{Start: func(context.Context) error { done.Add(ctx, 0); return nil }})
		return eachOf(3, func(_ context.Context, n int) error { done.Add(ctx, n); return nil }, append(options, start)...)(ctx, job)
	}
}

func TestHandlersContextStandsForTheUnitThatIsRunning(t *testing.T) {
	env := testutil.New(t)
	var missing []int
	submit(t, env, withOuterContext(&missing))
	env.Interrupt(testutil.AfterUnit(2))
	env.Drain()
	if !slices.Equal(missing, []int{3}) {
		t.Fatalf("missing %v on resume", missing)
	}
}

func TestHandlersContextInAParallelUnitIsAnError(t *testing.T) {
	env := testutil.New(t)
	id := submit(t, env, withOuterContext(new([]int), iteration.Parallel(2)))
	env.Drain()
	env.Expect(id, worker.Dead, 0, 0)
	wantError(t, env, id, worker.Dead, "pass the unit's own")
}

func TestBatchWithOtherItemsHasAnotherKey(t *testing.T) {
	env := testutil.New(t)
	values, keys := []int{1, 9}, map[string]bool{}
	submit(t, env, func(ctx context.Context, job *bareJob) error {
		source := iteration.Batches(iteration.Unprocessed(iteration.Slice(values), progress.IDs[int](job, "done"), same), 2)
		_, err := iteration.Each(ctx, job, "loop", source, func(ctx context.Context, _ []int) error { keys[iteration.Key(ctx)] = true; return nil })
		return err
	})
	env.Crash(testutil.AfterUnit(1))
	env.Crash(testutil.AfterUnit(1))
	values = []int{2, 9}
	env.Drain()
	if len(keys) != 2 {
		t.Fatalf("%d keys for two different batches", len(keys))
	}
}

func TestNestedReportsTheUnreadableRowsOfAParentBatch(t *testing.T) {
	env := testutil.New(t)
	rows := iteration.SourceFunc[int, int](func(_ context.Context, after *int, yield func(iteration.Item[int, int]) bool) error {
		for n := 1; n <= 7; n++ {
			item := iteration.Item[int, int]{Value: n, Cursor: n}
			if n == 2 || n == 7 {
				item.Problems = []progress.RowError{{Message: "unreadable"}}
			}
			if (after == nil || n > *after) && !yield(item) {
				break
			}
		}
		return nil
	})
	enqueue := handle(env, func(ctx context.Context, job *bareJob) error {
		source := iteration.Nested(iteration.Batches(rows, 3), func(batch []int) int { return batch[0] }, iteration.Slice[int])
		_, err := iteration.Each(ctx, job, "loop", source, collect(new([]int)))
		return err
	})
	env.EveryBoundary(func() {}, enqueue, func(id string) { env.Expect(id, worker.Completed, 5, 2) })
}
