package iteration_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

// readAhead takes all of a source's items before it gives one, as a wrapper with a large buffer would.
func readAhead[T, C any](source iteration.Source[T, C]) iteration.Source[T, C] {
	return iteration.SourceFunc[T, C](func(ctx context.Context, after *C, yield func(iteration.Item[T, C]) bool) error {
		var held []iteration.Item[T, C]
		err := source.Scan(ctx, after, func(i iteration.Item[T, C]) bool { held = append(held, i); return true })
		for len(held) > 0 && err == nil && yield(held[0]) {
			held = held[1:]
		}
		return err
	})
}

func TestChangeIsNoticedHoweverFarAheadItsListWasRead(t *testing.T) {
	type slice = iteration.Source[int, iteration.SliceCursor]
	thirty := func(int) slice { return iteration.Slice(upTo(30)) }
	do := collect(new([]int))
	for name, body := range map[string]func(context.Context, *bareJob, []int) error{
		"slice": func(ctx context.Context, job *bareJob, list []int) error {
			return each(ctx, job, readAhead(iteration.Slice(list)), do)
		},
		"pages": func(ctx context.Context, job *bareJob, list []int) error {
			return each(ctx, job, readAhead(pagesOf(list, 4)), do)
		},
		"batches as parents": func(ctx context.Context, job *bareJob, list []int) error {
			parents := iteration.Map(iteration.Batches(iteration.Slice(list), 40), slices.Min[[]int])
			return each(ctx, job, iteration.Nested(parents, same, thirty), do)
		},
		"children as parents": func(ctx context.Context, job *bareJob, list []int) error {
			parents := iteration.Nested(onlyChild(1), same, func(int) slice { return iteration.Slice(list[:2]) })
			return each(ctx, job, iteration.Nested(parents, same, thirty), do)
		},
	} {
		t.Run(name, func(t *testing.T) {
			env, list := testutil.New(t), upTo(70)
			id := submit(t, env, func(ctx context.Context, job *bareJob) error { return body(ctx, job, list) })
			env.Interrupt(testutil.AfterUnit(55))
			list = list[1:]
			env.Drain()
			wantError(t, env, id, worker.Retrying, "have changed")
		})
	}
}

type partCursor struct {
	Part int
	At   *iteration.SliceCursor
}

// inTurn joins lists under a cursor that has theirs in it.
func inTurn(lists [][]int) iteration.Source[int, partCursor] {
	return iteration.SourceFunc[int, partCursor](func(ctx context.Context, after *partCursor, yield func(iteration.Item[int, partCursor]) bool) (err error) {
		var at partCursor
		if after != nil {
			at = *after
		}
		for more := true; more && err == nil && at.Part < len(lists); at = (partCursor{Part: at.Part + 1}) {
			err = iteration.Slice(lists[at.Part]).Scan(ctx, at.At, func(i iteration.Item[int, iteration.SliceCursor]) bool {
				more = yield(iteration.Item[int, partCursor]{Value: i.Value, Cursor: partCursor{at.Part, &i.Cursor}})
				return more
			})
		}
		return err
	})
}

// endToEnd joins lists under one index.
func endToEnd(lists [][]int) iteration.Source[int, iteration.SliceCursor] {
	type item = iteration.Item[int, iteration.SliceCursor]
	return iteration.SourceFunc[int, iteration.SliceCursor](func(ctx context.Context, after *iteration.SliceCursor, yield func(item) bool) (err error) {
		done, before, more := 0, 0, true
		if after != nil {
			done = after.Done
		}
		for _, list := range lists {
			if more && err == nil && done < before+len(list) {
				err = iteration.Slice(list).Scan(ctx, &iteration.SliceCursor{Done: max(done-before, 0)}, func(i item) bool {
					i.Cursor.Done += before
					more = yield(i)
					return more
				})
			}
			before += len(list)
		}
		return err
	})
}

func TestListsJoinedByHandResumeAnywhere(t *testing.T) {
	lists := [][]int{{1, 2}, {3, 4}, {5, 6}}
	ranges := iteration.SourceFunc[int64, iteration.RangeCursor](func(ctx context.Context, after *iteration.RangeCursor, yield func(iteration.Item[int64, iteration.RangeCursor]) bool) error {
		return errors.Join(iteration.Range(1, 3).Scan(ctx, after, yield), iteration.Range(4, 22).Scan(ctx, after, yield))
	})
	var seen []int
	for _, c := range []struct {
		name string
		last int
		body func(context.Context, *bareJob) error
	}{
		{"in turn", 6, func(ctx context.Context, job *bareJob) error { return each(ctx, job, inTurn(lists), collect(&seen)) }},
		{"end to end", 6, func(ctx context.Context, job *bareJob) error { return each(ctx, job, endToEnd(lists), collect(&seen)) }},
		{"ranges", 22, func(ctx context.Context, job *bareJob) error {
			return each(ctx, job, iteration.Map(ranges, func(n int64) int { return int(n) }), collect(&seen))
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			env := testutil.New(t)
			env.EveryBoundary(func() { seen = nil }, handle(env, c.body), func(id string) {
				env.Expect(id, worker.Completed, int64(c.last), 0)
				if !slices.Equal(seen, upTo(c.last)) {
					t.Errorf("visited %v", seen)
				}
			})
		})
	}
}

func TestListsJoinedByHandGiveNoKeyToTwoItemsAfterACrash(t *testing.T) {
	for part := range 2 {
		env, lists := testutil.New(t), [][]int{{1, 2}, {3, 4}}
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			return each(ctx, job, inTurn(lists), collect(new([]int)))
		})
		if part == 1 {
			env.Interrupt(testutil.AfterUnit(1))
		}
		env.Crash(testutil.AfterUnit(2))
		lists[part] = lists[part][1:]
		env.Drain()
		wantError(t, env, id, worker.Retrying, "have changed")
	}
}

func TestTwoKeyedListsInOneSourceAreRefused(t *testing.T) {
	type cursor = iteration.KeyCursor[int]
	both := iteration.SourceFunc[int, cursor](func(ctx context.Context, after *cursor, yield func(iteration.Item[int, cursor]) bool) error {
		lastDigit := func(n int) int { return n % 10 }
		return errors.Join(iteration.Keyed([]int{11, 12}, lastDigit).Scan(ctx, after, yield), iteration.Keyed([]int{21, 22}, lastDigit).Scan(ctx, after, yield))
	})
	twins := iteration.Nested(iteration.Slice([]int{1, 1}), same, func(int) iteration.Source[int, cursor] { return iteration.Keyed(upTo(2), same) })
	for words, body := range map[string]func(context.Context, *bareJob) error{
		"two Keyed lists": func(ctx context.Context, job *bareJob) error { return each(ctx, job, both, collect(new([]int))) },
		"two parents":     func(ctx context.Context, job *bareJob) error { return each(ctx, job, twins, collect(new([]int))) },
	} {
		env := testutil.New(t)
		id := submit(t, env, body)
		env.Interrupt(testutil.AfterUnit(1))
		env.Drain()
		wantError(t, env, id, worker.Dead, words)
	}
}

func TestFingerprintsOfPagesGoThroughEverySource(t *testing.T) {
	rdb := redistest.Mini(t)
	env := testutil.New(t, testutil.WithRedis(rdb))
	submit(t, env, func(ctx context.Context, job *bareJob) error {
		parents := iteration.Filter(pagesOf(upTo(60), 2), func(n int) bool { return n%2 == 0 })
		nested := iteration.Nested(parents, same, func(int) iteration.Source[int, iteration.PageCursor] { return pagesOf(upTo(4), 2) })
		return each(ctx, job, iteration.Map(iteration.Batches(nested, 2), slices.Min[[]int]), collect(new([]int)))
	})
	env.Interrupt(testutil.AfterUnit(50))
	if n := rdb.HLen(t.Context(), rdb.Keys(t.Context(), "*:fingerprints:*").Val()[0]).Val(); n > 4 {
		t.Errorf("%d fingerprints are kept", n)
	}
}

func TestFilterDoesNotRecordWhatItLeavesOutAsDone(t *testing.T) {
	env := testutil.New(t)
	var seen []int
	enqueue := handle(env, func(ctx context.Context, job *bareJob) error {
		todo := iteration.Unprocessed(iteration.Slice(upTo(4)), progress.IDs[int](job, "done"), same)
		if _, err := iteration.Each(ctx, job, "urgent", iteration.Filter(todo, func(n int) bool { return n%2 == 0 }), collect(&seen)); err != nil {
			return err
		}
		return each(ctx, job, todo, collect(&seen))
	})
	env.EveryBoundary(func() { seen = nil }, enqueue, func(string) {
		if !slices.Equal(seen, []int{2, 4, 1, 3}) {
			t.Errorf("visited %v", seen)
		}
	})
}

func TestBreakDoesNotHideAFailureThatIsJoinedToIt(t *testing.T) {
	for closing, want := range map[error]worker.State{nil: worker.Completed, errors.New("disk full"): worker.Retrying} {
		env := testutil.New(t)
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			return each(ctx, job, onlyChild(1), func(context.Context, int) error { return errors.Join(iteration.Break, closing) })
		})
		env.Drain()
		if got := env.Status(id).State; got != want {
			t.Errorf("with %v the job is %s", closing, got)
		}
	}
}

func TestBadFileDoesNotHideTheFailureOfAUnitInFlight(t *testing.T) {
	env, ended := testutil.New(t), make(chan struct{})
	source := iteration.SourceFunc[int, int](func(_ context.Context, _ *int, yield func(iteration.Item[int, int]) bool) error {
		defer close(ended)
		yield(iteration.Item[int, int]{Value: 1, Cursor: 1})
		return fmt.Errorf("cut short: %w", iteration.ErrBadFile)
	})
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		_, err := iteration.Each(ctx, job, "loop", source, func(context.Context, int) error {
			<-ended
			return errors.New("the database is down")
		}, iteration.Parallel(2))
		if errors.Is(err, iteration.ErrBadFile) {
			return nil
		}
		return err
	})
	env.Drain()
	wantError(t, env, id, worker.Retrying, "the database is down")
}

func TestHandWrittenLoopInAStepIsCountedOnceAndRunsOutOfAttempts(t *testing.T) {
	for _, leavesOut := range []bool{false, true} {
		env, broken := testutil.New(t), true
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			rows, done := progress.Rows(job, "rows"), progress.IDs[int](job, "done")
			count := func(ids []int) func(context.Context) error {
				return func(ctx context.Context) (err error) {
					if leavesOut {
						ids, err = done.Missing(ctx, ids)
					}
					for ; len(ids) > 0 && err == nil; ids = ids[1:] {
						if broken && ids[0] == 8 {
							return errors.New("broken")
						}
						done.Add(ctx, ids[0])
						rows.Done(ctx, 1)
						err = job.Boundary(ctx)
					}
					return err
				}
			}
			if err := iteration.Do(ctx, job, "first", count(upTo(4))); err != nil {
				return err
			}
			return iteration.Do(ctx, job, "second", count(upTo(10)[4:]))
		}, worker.MaxAttempts(3))
		for range 6 {
			env.Drain()
			env.Advance(time.Hour)
		}
		env.Expect(id, worker.Dead, 7, 0)
		broken = false
		must.OK(t, env.Client.Retry(t.Context(), id))
		env.Drain()
		env.Expect(id, worker.Completed, 10, 0)
	}
}

// gather folds the items of a source in batches, and notes which batch each Key was given to.
func gather[C any](ctx context.Context, job *bareJob, source iteration.Source[int, C], all *[]int, keys *sync.Map) (err error) {
	*all, _, err = iteration.Fold(ctx, job, "loop", iteration.Batches(source, 2), func(ctx context.Context, batch []int) ([]int, error) {
		if other, _ := keys.LoadOrStore(iteration.Key(ctx), batch); !slices.Equal(other.([]int), batch) {
			return nil, fmt.Errorf("%v and %v have one key", other, batch)
		}
		return batch, nil
	}, func(all *[]int, batch []int) { *all = append(*all, batch...) }, iteration.Parallel(2))
	return err
}

func TestComposedSourcesAreExactOrRefuseAChangedList(t *testing.T) {
	type (
		slice = iteration.Source[int, iteration.SliceCursor]
		pages = iteration.Source[int, iteration.PageCursor]
		keyed = iteration.Source[int, iteration.KeyCursor[int]]
	)
	var list, all []int
	var keys sync.Map
	of := func(parent int) []int {
		return slices.DeleteFunc(slices.Clone(list), func(n int) bool { return n/6 != parent })
	}
	slicesOf := func(parent int) slice { return iteration.Slice(of(parent)) }
	parents := []int{0, 1, 2}
	wanted := func(n int) bool { return n%4 != 1 }
	for name, body := range map[string]func(context.Context, *bareJob) error{
		"pages in pages": func(ctx context.Context, job *bareJob) error {
			source := iteration.Nested(pagesOf(parents, 2), same, func(p int) pages { return iteration.Filter(pagesOf(of(p), 4), wanted) })
			return gather(ctx, job, source, &all, &keys)
		},
		"slices in keyed": func(ctx context.Context, job *bareJob) error {
			return gather(ctx, job, iteration.Filter(iteration.Nested(iteration.Keyed(parents, same), same, slicesOf), wanted), &all, &keys)
		},
		"keyed in a slice": func(ctx context.Context, job *bareJob) error {
			source := iteration.Nested(iteration.Slice(parents), same, func(p int) keyed { return iteration.Keyed(of(p), same) })
			return gather(ctx, job, iteration.Filter(source, wanted), &all, &keys)
		},
		"three deep": func(ctx context.Context, job *bareJob) error {
			middle := iteration.Filter(iteration.Nested(iteration.Slice(parents), same, slicesOf), wanted)
			return gather(ctx, job, iteration.Nested(middle, same, onlyChild), &all, &keys)
		},
	} {
		t.Run(name, func(t *testing.T) {
			env := testutil.New(t, testutil.WithConfig(worker.Config{Logger: slog.New(slog.DiscardHandler)}))
			enqueue := handle(env, body, worker.MaxAttempts(1))
			for seed := range uint64(12) {
				random := rand.New(rand.NewPCG(seed, 7))
				list = upTo(17)
				id, err := enqueue()
				must.OK(t, err)
				runUntil(env, 1+random.IntN(3), false)
				runUntil(env, 1+random.IntN(2), random.IntN(2) == 0)
				gone := random.IntN(24) // or none
				list = slices.DeleteFunc(list, func(n int) bool { return n == gone })
				env.Drain()
				if env.Status(id).State != worker.Completed {
					wantError(t, env, id, worker.Dead, "have changed")
					list = upTo(17)
					must.OK(t, env.Client.Retry(t.Context(), id))
					env.Drain()
				}
				unsure := func(n int) bool { return n == gone || !wanted(n) }
				slices.Sort(all)
				if !slices.Equal(slices.DeleteFunc(all, unsure), slices.DeleteFunc(upTo(17), unsure)) {
					t.Errorf("seed %d: without %d it folded %v: %s", seed, gone, all, env.Status(id).Error)
				}
			}
		})
	}
}
