package iteration_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func each[T, C any](ctx context.Context, job *bareJob, source iteration.Source[T, C], do func(context.Context, T) error) error {
	_, err := iteration.Each(ctx, job, "loop", source, do)
	return err
}

func onlyChild(n int) iteration.Source[int, iteration.SliceCursor] { return iteration.Slice([]int{n}) }

func TestSourceThatResumesByPositionNoticesAChangeButNotGrowth(t *testing.T) {
	type unit = func(context.Context, int) error
	for name, body := range map[string]func(context.Context, *bareJob, []int, unit) error{
		"slice": func(ctx context.Context, job *bareJob, list []int, do unit) error {
			return each(ctx, job, iteration.Slice(list), do)
		},
		"pages": func(ctx context.Context, job *bareJob, list []int, do unit) error {
			return each(ctx, job, pagesOf(list, 4), do)
		},
		"parents": func(ctx context.Context, job *bareJob, list []int, do unit) error {
			return each(ctx, job, iteration.Nested(iteration.Slice(list), same, onlyChild), do)
		},
		"children": func(ctx context.Context, job *bareJob, list []int, do unit) error {
			return each(ctx, job, iteration.Nested(onlyChild(1), same, func(int) iteration.Source[int, iteration.SliceCursor] { return iteration.Slice(list) }), do)
		},
		"mapped batches": func(ctx context.Context, job *bareJob, list []int, do unit) error {
			return each(ctx, job, iteration.Map(iteration.Batches(iteration.Slice(list), 1), slices.Max[[]int]), do)
		},
		"wrapped by hand": func(ctx context.Context, job *bareJob, list []int, do unit) error {
			return each(ctx, job, copied(iteration.Slice(list)), do)
		},
		"fan-out": func(ctx context.Context, job *bareJob, list []int, do unit) error {
			_, err := iteration.FanOut(ctx, job, "loop", iteration.Slice(list), func(ctx context.Context, n int) (worker.Child, error) { return worker.Child{}, do(ctx, n) })
			return err
		},
	} {
		for stop, stopAt := range map[string]func(*testutil.Env, testutil.Point){"stop": (*testutil.Env).Interrupt, "crash": (*testutil.Env).Crash} {
			t.Run(name+"/"+stop, func(t *testing.T) {
				env := testutil.New(t)
				var seen []int
				list := upTo(10)
				id := submit(t, env, func(ctx context.Context, job *bareJob) error { return body(ctx, job, list, collect(&seen)) })
				stopAt(env, testutil.AfterUnit(3))
				list = list[3:]
				env.Drain()
				wantError(t, env, id, worker.Retrying, "have changed", "iteration.Keyed")

				list = upTo(12)
				env.Advance(time.Minute)
				env.Drain()
				if stop == "crash" {
					seen = seen[3:]
				}
				if env.Status(id).State != worker.Completed || !slices.Equal(seen, upTo(12)) {
					t.Fatalf("the job is %s after %v", env.Status(id).State, seen)
				}
			})
		}
	}
}

func TestUnitsMayChangeTheElementsOfTheirSlice(t *testing.T) {
	env := testutil.New(t)
	enqueue := handle(env, func(ctx context.Context, job *bareJob) error {
		list := []*int{new(1), new(2), new(3)}
		return each(ctx, job, iteration.Slice(list), func(context.Context, *int) error {
			for _, n := range list {
				*n++
			}
			return nil
		})
	})
	env.EveryBoundary(func() {}, enqueue, func(id string) { env.Expect(id, worker.Completed, 3, 0) })
}

func TestJobWithNoFingerprintResumesAndIsWatchedFromThen(t *testing.T) {
	rdb := redistest.Mini(t)
	env := testutil.New(t, testutil.WithRedis(rdb))
	list, keyed := upTo(6), false
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		if keyed {
			return each(ctx, job, iteration.Keyed(list, same), collect(new([]int)))
		}
		return each(ctx, job, iteration.Slice(list), collect(new([]int)))
	})
	env.Interrupt(testutil.AfterUnit(2))
	for _, pattern := range []string{"*:fingerprints:*", "*:roster:*"} { // as the release before leaves it
		must.OK(t, rdb.Del(t.Context(), rdb.Keys(t.Context(), pattern).Val()...).Err())
	}
	keyed = true
	env.Drain()
	wantError(t, env, id, worker.Retrying, "no record of which items")

	keyed = false
	env.Advance(time.Minute)
	env.Interrupt(testutil.AfterUnit(1))
	list = list[1:]
	env.Drain()
	env.Expect(id, worker.Retrying, 3, 0)
}

func TestFingerprintsGoOnceTheCursorHasPassedThem(t *testing.T) {
	rdb := redistest.Mini(t)
	env := testutil.New(t, testutil.WithRedis(rdb))
	submit(t, env, func(ctx context.Context, job *bareJob) error {
		return each(ctx, job, iteration.Nested(iteration.Slice(upTo(80)), same, onlyChild), collect(new([]int)))
	})
	env.Interrupt(testutil.AfterUnit(70))
	for _, pattern := range []string{"*:fingerprints:*", "*:roster:*"} {
		if n := rdb.HLen(t.Context(), rdb.Keys(t.Context(), pattern).Val()[0]).Val(); n > 20 {
			t.Errorf("%s has %d fields", pattern, n)
		}
	}
}

func TestRangeThatChangesIsRightOrFails(t *testing.T) {
	type bounds struct{ first, last, size int64 }
	for _, c := range []struct {
		before, after bounds
		want          string // empty if it fails
	}{
		{bounds{3, 6, 1}, bounds{3, 7, 1}, "[{3 3} {4 4} {5 5} {6 6} {7 7}]"},
		{bounds{3, 6, 1}, bounds{5, 6, 1}, "[{3 3} {4 4} {5 5} {6 6}]"},
		{bounds{3, 6, 1}, bounds{3, 5, 1}, "[{3 3} {4 4} {5 5}]"},
		{bounds{3, 6, 1}, bounds{1, 6, 1}, ""},
		{bounds{1, 9, 2}, bounds{1, 6, 2}, "[{1 2} {3 4} {5 6}]"},
		{bounds{1, 9, 2}, bounds{1, 9, 3}, ""},
		{bounds{1, 9, 2}, bounds{2, 9, 2}, ""},
	} {
		env, now := testutil.New(t), c.before
		var seen []iteration.Span
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			return each(ctx, job, iteration.Spans(now.first, now.last, now.size), func(_ context.Context, s iteration.Span) error { seen = append(seen, s); return nil })
		})
		env.Interrupt(testutil.AfterUnit(2))
		now = c.after
		env.Drain()
		if c.want == "" {
			wantError(t, env, id, worker.Retrying, "its range began at")
		} else if fmt.Sprint(seen) != c.want {
			t.Errorf("from %v to %v gave %v", c.before, c.after, seen)
		}
	}
}

// copied is a wrapper as a user would write it.
func copied[T, C any](source iteration.Source[T, C]) iteration.Source[T, C] {
	return iteration.SourceFunc[T, C](func(ctx context.Context, after *C, yield func(iteration.Item[T, C]) bool) error {
		return source.Scan(ctx, after, func(i iteration.Item[T, C]) bool {
			return yield(iteration.Item[T, C]{Value: i.Value, Cursor: i.Cursor, Row: i.Row, Problems: i.Problems, Position: i.Position, Size: i.Size})
		})
	})
}

func refuse[T any](context.Context, T) error { return errors.New("a unit ran") }

func TestItemsThatLostTheirHiddenFieldsAreRefused(t *testing.T) {
	keyed := iteration.Keyed(upTo(3), same)
	for _, body := range []func(context.Context, *bareJob) error{
		func(ctx context.Context, job *bareJob) error {
			return each(ctx, job, copied(iteration.Unprocessed(onlyChild(1), progress.IDs[int](job, "done"), same)), refuse)
		},
		func(ctx context.Context, job *bareJob) error { return each(ctx, job, copied(keyed), refuse) },
		func(ctx context.Context, job *bareJob) error {
			return each(ctx, job, copied(iteration.Batches(onlyChild(1), 2)), refuse)
		},
		func(ctx context.Context, job *bareJob) error {
			return each(ctx, job, iteration.Batches(copied(keyed), 2), refuse)
		},
		func(ctx context.Context, job *bareJob) error {
			return each(ctx, job, iteration.Nested(copied(keyed), same, onlyChild), refuse)
		},
		func(ctx context.Context, job *bareJob) error {
			return each(ctx, job, copied(iteration.Nested(keyed, same, onlyChild)), refuse)
		},
	} {
		env := testutil.New(t)
		id := submit(t, env, body)
		env.Drain()
		wantError(t, env, id, worker.Dead, "use iteration.Map or Filter")
	}
}

func TestHandWrittenSourceMayReadSlicesUnderItsOwnCursor(t *testing.T) {
	env := testutil.New(t)
	var seen []int
	source := iteration.SourceFunc[int, int](func(ctx context.Context, after *int, yield func(iteration.Item[int, int]) bool) error {
		rest := upTo(4)
		if after != nil {
			rest = rest[*after:]
		}
		return iteration.Slice(rest).Scan(ctx, nil, func(i iteration.Item[int, iteration.SliceCursor]) bool {
			return yield(iteration.Item[int, int]{Value: i.Value, Cursor: i.Value})
		})
	})
	enqueue := handle(env, func(ctx context.Context, job *bareJob) error { return each(ctx, job, source, collect(&seen)) })
	env.EveryBoundary(func() { seen = nil }, enqueue, func(id string) {
		env.Expect(id, worker.Completed, 4, 0)
		if !slices.Equal(seen, upTo(4)) {
			t.Errorf("visited %v", seen)
		}
	})
}

func TestMapAndFilterKeepWhatItemsStandFor(t *testing.T) {
	env := testutil.New(t)
	var seen []int
	enqueue := handle(env, func(ctx context.Context, job *bareJob) error {
		batches := iteration.Batches(iteration.Unprocessed(iteration.SourceFunc[int, int](sixRows), progress.IDs[int](job, "done"), same), 3)
		firsts := iteration.Filter(iteration.Map(batches, slices.Min[[]int]), func(n int) bool { return n > 1 })
		return each(ctx, job, firsts, collect(&seen))
	})
	env.EveryBoundary(func() { seen = nil }, enqueue, func(id string) {
		env.Expect(id, worker.Completed, 2, 2)
		if !slices.Equal(seen, []int{5}) {
			t.Errorf("visited %v", seen)
		}
	})
}

// lines gives numbers, of which the negative ones cannot be read.
func lines(numbers []int) iteration.Source[int, int] {
	return iteration.SourceFunc[int, int](func(_ context.Context, _ *int, yield func(iteration.Item[int, int]) bool) error {
		for _, n := range numbers {
			item := iteration.Item[int, int]{Value: n}
			if n < 0 {
				item.Problems = []progress.RowError{{Value: fmt.Sprint(n)}}
			}
			if !yield(item) {
				break
			}
		}
		return nil
	})
}

func TestUnprocessedReportsEachUnreadableItemOnceInAnyOrder(t *testing.T) {
	env, numbers := testutil.New(t), []int{-1, -2, 1, -3, 2}
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		return each(ctx, job, iteration.Unprocessed(lines(numbers), progress.IDs[int](job, "done"), same), collect(new([]int)))
	})
	env.Interrupt(testutil.AfterUnit(3))
	numbers = []int{-4, 2, -3, 1, -1}
	env.Drain()
	var reported []string
	for _, e := range env.RowErrors(id, "loop") {
		reported = append(reported, e.Value)
	}
	env.Expect(id, worker.Completed, 2, 4)
	if strings.Join(reported, " ") != "-1 -2 -4 -3" {
		t.Fatalf("reported %v", reported)
	}
}

func TestSkipUnitWaitsForItsItemWhereverThatHasMoved(t *testing.T) {
	env, numbers := testutil.New(t), upTo(4)
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		return each(ctx, job, iteration.Unprocessed(iteration.Slice(numbers), progress.IDs[int](job, "done"), same), func(_ context.Context, n int) error {
			return failAt(1, worker.Permanent(errors.New("poison")))(n)
		})
	})
	env.Drain()
	must.OK(t, env.Client.SkipUnit(t.Context(), id))
	slices.Reverse(numbers)
	env.Interrupt(testutil.AfterUnit(2))
	env.Drain()
	env.Expect(id, worker.Completed, 3, 1)
}

func TestUnprocessedHoldsFewLargeItems(t *testing.T) {
	env := testutil.New(t)
	read, most := 0, 0
	large := iteration.Map(iteration.Range(1, 100), func(n int64) string {
		read++
		return fmt.Sprintf("%03d%s", n, make([]byte, 1<<20))[:3] // which keeps the rest alive
	})
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		return each(ctx, job, iteration.Unprocessed(large, progress.IDs[string](job, "done"), strings.Clone), func(_ context.Context, s string) error {
			most, read = max(most, read), read-1
			runtime.KeepAlive(s)
			return nil
		})
	})
	env.Drain()
	env.Expect(id, worker.Completed, 100, 0)
	if most > 5 {
		t.Fatalf("it held %d items of 1 MiB", most)
	}
}
