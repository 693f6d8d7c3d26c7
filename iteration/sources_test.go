package iteration_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func scanAll[T, C any](t *testing.T, source iteration.Source[T, C], after *C) (values []T) {
	t.Helper()
	must.OK(t, source.Scan(t.Context(), after, func(item iteration.Item[T, C]) bool {
		values = append(values, item.Value)
		return len(values) < 100
	}))
	return values
}

func TestRangesReachTheirEndsWithoutOverflow(t *testing.T) {
	const top = math.MaxInt64
	for want, got := range map[string]any{
		"[]":                        scanAll(t, iteration.Range(1, 0), nil),
		"[-1 0 1]":                  scanAll(t, iteration.Range(-1, 1), nil),
		"[9223372036854775807]":     scanAll(t, iteration.Range(0, top), &iteration.RangeCursor{Last: top - 1}),
		"[{1 4} {5 8} {9 10}]":      scanAll(t, iteration.Spans(1, 10, 4), nil),
		"[{5 9223372036854775807}]": scanAll(t, iteration.Spans(5, top, top), nil),
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func pagesOf(values []int, size int) iteration.Source[int, iteration.PageCursor] {
	return iteration.Pages(func(_ context.Context, token string) ([]int, string, error) {
		from, _ := strconv.Atoi(token)
		if from+size >= len(values) {
			return values[from:], "", nil
		}
		return values[from : from+size], strconv.Itoa(from + size), nil
	})
}

func TestPageThatNamesItselfIsAnError(t *testing.T) {
	source := iteration.Pages(func(context.Context, string) ([]int, string, error) { return nil, "again", nil })
	if err := source.Scan(t.Context(), nil, nil); err == nil {
		t.Fatal("no error")
	}
}

func same(n int) int { return n }

func TestInnerPositionBelongsToItsParent(t *testing.T) {
	for name, c := range map[string]struct {
		parents []int
		emptied bool
		want    string
	}{
		"emptied":  {[]int{10, 20, 30}, true, "[11 12 13 21 31 32 33]"},
		"deleted":  {[]int{10, 30}, false, "[11 12 13 21 31 32 33]"},
		"preceded": {[]int{10, 15, 20, 30}, false, "[11 12 13 21 16 17 18 22 23 31 32 33]"},
	} {
		t.Run(name, func(t *testing.T) {
			env := testutil.New(t)
			parents, emptied := []int{10, 20, 30}, false
			var seen []int
			submit(t, env, func(ctx context.Context, job *bareJob) error {
				source := iteration.Nested(iteration.Keyed(parents, same), same, func(p int) iteration.Source[int64, iteration.RangeCursor] {
					if emptied && p == 20 {
						return iteration.Range(1, 0)
					}
					return iteration.Range(int64(p+1), int64(p+3))
				})
				_, err := iteration.Each(ctx, job, "children", source, func(_ context.Context, n int64) error { seen = append(seen, int(n)); return nil })
				return err
			})
			env.Interrupt(testutil.AfterUnit(4))
			parents, emptied = c.parents, c.emptied
			env.Interrupt(testutil.AfterUnit(1))
			env.Drain()
			if fmt.Sprint(seen) != c.want {
				t.Fatalf("visited %v", seen)
			}
		})
	}
}

func TestUnprocessedReportsUnreadableItemsOnce(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		source := iteration.SourceFunc[int, int](func(_ context.Context, _ *int, yield func(iteration.Item[int, int]) bool) error {
			for _, n := range []int{1, 0, 2, 1, 0, 3} {
				item := iteration.Item[int, int]{Value: n}
				if n == 0 {
					item.Problems = []progress.RowError{{Message: "unreadable"}}
				}
				if !yield(item) {
					break
				}
			}
			return nil
		})
		enqueue := handle(env, func(ctx context.Context, job *bareJob) error {
			_, err := iteration.Each(ctx, job, "loop", iteration.Unprocessed(source, progress.IDs[int](job, "done"), same), collect(new([]int)))
			return err
		})
		env.EveryBoundary(func() {}, enqueue, func(id string) { env.Expect(id, worker.Completed, 3, 2) })
	})
}

func TestStopDoesNotWaitForASlowSource(t *testing.T) {
	env := testutil.New(t)
	running, shutDown := context.WithCancel(t.Context())
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		source := iteration.Pages(func(reading context.Context, _ string) ([]int, string, error) {
			shutDown()
			<-reading.Done()
			if ctx.Err() != nil {
				t.Error("the source was only stopped by the end of the grace period")
			}
			return nil, "", nil
		})
		_, err := iteration.Each(ctx, job, "loop", source, collect(new([]int)))
		return err
	})
	must.OK(t, env.Worker.Run(running))
	env.Expect(id, worker.Ready, 0, 0)
}

// A trial is one random job of the property test.
type trial struct {
	n, batch, parallel int
	mu                 sync.Mutex
	calls              map[int]int
	folded             []int
}

func runTrial[C any](ctx context.Context, job *bareJob, tr *trial, source iteration.Source[int, C]) (err error) {
	tr.folded, _, err = iteration.Fold(ctx, job, "loop", iteration.Batches(source, tr.batch), func(ctx context.Context, batch []int) ([]int, error) {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		for i, n := range batch {
			tr.calls[n]++
			if n%7 == 0 {
				iteration.RejectAt(ctx, i, errors.New("a seventh"))
			}
		}
		return batch, nil
	}, func(all *[]int, batch []int) { *all = append(*all, batch...) }, iteration.Parallel(tr.parallel))
	return err
}

func TestEveryUnitIsHandledOnceWhateverTheSourceAndStops(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var tr *trial
		var random *rand.Rand
		var sort int
		enqueue := handle(env, func(ctx context.Context, job *bareJob) error {
			values := upTo(tr.n)
			groups := iteration.Slice(slices.Collect(slices.Chunk(values, 4)))
			first := func(group []int) int { return group[0] }
			inner := func(group []int) iteration.Source[int, iteration.PageCursor] { return pagesOf(group, 3) }
			done := progress.IDs[int](job, "done")
			switch sort {
			case 0:
				return runTrial(ctx, job, tr, iteration.Slice(values))
			case 1:
				return runTrial(ctx, job, tr, pagesOf(values, 5))
			case 2:
				return runTrial(ctx, job, tr, iteration.Nested(groups, first, inner))
			case 3:
				return runTrial(ctx, job, tr, iteration.Nested(iteration.Unprocessed(groups, done, first), first, inner))
			}
			random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
			return runTrial(ctx, job, tr, iteration.Unprocessed(iteration.Slice(values), done, same))
		})
		for seed := range uint64(60) {
			random = rand.New(rand.NewPCG(seed, 1))
			sort, tr = int(seed%5), &trial{n: 1 + random.IntN(120), batch: 1 + random.IntN(5), parallel: 1 + random.IntN(2)*random.IntN(4), calls: map[int]int{}}
			id, err := enqueue()
			must.OK(t, err)
			crashed := false
			for range random.IntN(5) {
				if left := (tr.n - int(env.Progress(id).Done+env.Progress(id).Failed)) / tr.batch; left > 0 {
					if at := testutil.AfterUnit(1 + random.IntN(left)); seed%3 == 0 && !crashed {
						env.Crash(at)
						crashed = true
					} else {
						env.Interrupt(at)
					}
				}
			}
			env.Drain()

			env.Expect(id, worker.Completed, int64(tr.n-tr.n/7), int64(tr.n/7))
			if sort == 4 {
				slices.Sort(tr.folded)
			}
			if !slices.Equal(tr.folded, upTo(tr.n)) || len(env.RowErrors(id, "loop")) != tr.n/7 {
				t.Fatalf("seed %d: folded %v with report %v", seed, tr.folded, env.RowErrors(id, "loop"))
			}
			for n, calls := range tr.calls {
				if calls != 1 && !crashed {
					t.Fatalf("seed %d: unit %d ran %d times with no crash", seed, n, calls)
				}
			}
		}
	})
}

// sixRows gives 1 to 6, of which 3 and 4 cannot be read.
func sixRows(_ context.Context, after *int, yield func(iteration.Item[int, int]) bool) error {
	for n := 1; n <= 6; n++ {
		item := iteration.Item[int, int]{Value: n, Cursor: n}
		if n == 3 || n == 4 {
			item.Problems = []progress.RowError{{Message: "unreadable"}}
		}
		if (after == nil || n > *after) && !yield(item) {
			break
		}
	}
	return nil
}

func TestUnprocessedBatchesCountEveryRow(t *testing.T) {
	for _, size := range []int{2, 3} {
		env := testutil.New(t)
		enqueue := handle(env, func(ctx context.Context, job *bareJob) error {
			batches := iteration.Batches(iteration.SourceFunc[int, int](sixRows), size)
			source := iteration.Unprocessed(batches, progress.IDs[int](job, "firsts"), func(batch []int) int { return batch[0] })
			_, err := iteration.Each(ctx, job, "rows", source, func(context.Context, []int) error { return nil })
			return err
		})
		env.EveryBoundary(func() {}, enqueue, func(id string) { env.Expect(id, worker.Completed, 4, 2) })
	}
}

func TestBatchesOfBatchesReportUnreadableRows(t *testing.T) {
	env := testutil.New(t)
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		source := iteration.Batches(iteration.Batches(iteration.SourceFunc[int, int](sixRows), 2), 2)
		_, err := iteration.Each(ctx, job, "rows", source, func(context.Context, [][]int) error { return nil })
		return err
	})
	env.Drain()
	env.Expect(id, worker.Completed, 2, 2)
}
