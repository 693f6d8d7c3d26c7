package iteration_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

// eachOf returns a handler that loops over 1 to n.
func eachOf(n int, do func(context.Context, int) error, options ...iteration.Option) func(context.Context, *bareJob) error {
	return func(ctx context.Context, job *bareJob) error {
		_, err := iteration.Each(ctx, job, "numbers", iteration.Slice(upTo(n)), do, options...)
		return err
	}
}

func collect(into *[]int) func(context.Context, int) error {
	return func(_ context.Context, n int) error { *into = append(*into, n); return nil }
}

func wantError(t *testing.T, env *testutil.Env, id string, state worker.State, parts ...string) {
	t.Helper()
	status := env.Status(id)
	for _, part := range parts {
		if status.State != state || !strings.Contains(status.Error, part) {
			t.Fatalf("job is %s with error %q, want %s with %q", status.State, status.Error, state, part)
		}
	}
}

func TestBatchesInterruptedAtEveryBoundaryHandleEachIDOnce(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var seen []int
		rounds := 0
		enqueue := handle(env, func(ctx context.Context, job *bareJob) error {
			_, err := iteration.Each(ctx, job, "ids", iteration.Batches(iteration.Slice(upTo(10)), 3), func(_ context.Context, ids []int) error {
				seen = append(seen, ids...)
				return nil
			})
			return err
		})
		env.EveryBoundary(func() { seen = nil; rounds++ }, enqueue, func(id string) {
			env.Expect(id, worker.Completed, 10, 0)
			if !slices.Equal(seen, upTo(10)) {
				t.Errorf("handled %v", seen)
			}
		})
		if rounds != 6 {
			t.Errorf("%d rounds, want one for the start, one for each of 4 batches, and one unbroken", rounds)
		}
	})
}

func TestInterruptionsSpendNoAttempt(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var seen []int
		id := submit(t, env, eachOf(60, collect(&seen)), worker.MaxAttempts(1))
		for range 50 {
			env.Interrupt(testutil.AfterUnit(1))
		}
		env.Drain()
		if s := env.Status(id); s.State != worker.Completed || s.Interruptions != 50 || s.Errors+s.Crashes != 0 || !slices.Equal(seen, upTo(60)) {
			t.Fatalf("status %+v after %v", s, seen)
		}
	})
}

func TestRetryStartsAtTheUnitThatFailed(t *testing.T) {
	for name, fail := range map[string]func() error{
		"error": func() error { return errors.New("boom") },
		"panic": func() error { panic("boom") },
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(t *testing.T, env *testutil.Env) {
				var seen []int
				id := submit(t, env, eachOf(10, func(_ context.Context, n int) error {
					seen = append(seen, n)
					if len(seen) == 7 {
						return fail()
					}
					return nil
				}))
				env.Drain()
				wantError(t, env, id, worker.Retrying, "boom", `loop "numbers": unit 7`)
				env.Advance(time.Second)
				env.Drain()
				env.Expect(id, worker.Completed, 10, 0)
				if want := []int{1, 2, 3, 4, 5, 6, 7, 7, 8, 9, 10}; !slices.Equal(seen, want) {
					t.Fatalf("ran %v", seen)
				}
			})
		})
	}
}

func TestProgressGivesAttemptsBack(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		failed := map[int]bool{}
		id := submit(t, env, eachOf(6, func(_ context.Context, n int) error {
			if !failed[n] {
				failed[n] = true
				return errors.New("flaky")
			}
			return nil
		}), worker.MaxAttempts(2), worker.Backoff(func(int) time.Duration { return 0 }))
		env.Drain()
		if s := env.Status(id); s.State != worker.Completed || s.Errors != 6 {
			t.Fatalf("status %+v", s)
		}
	})
}

func TestSwallowedInterruptionIsStillOne(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var seen []int
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			_ = eachOf(5, collect(&seen))(ctx, job)
			return nil
		})
		env.Interrupt(testutil.AfterUnit(2))
		env.Expect(id, worker.Ready, 2, 0)
		env.Drain()
		env.Expect(id, worker.Completed, 5, 0)
	})
}

func TestUnitThatGivesUpAtABoundaryRunsAgain(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var finished []int
		timedOut := false
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			return eachOf(3, func(ctx context.Context, n int) error {
				if n == 2 && !timedOut {
					timedOut = true
					cancel()
				}
				if job.Boundary(ctx) == nil {
					finished = append(finished, n)
				}
				return nil
			})(ctx, job)
		}, worker.Backoff(func(int) time.Duration { return 0 }))
		env.Drain()
		env.Expect(id, worker.Completed, 3, 0)
		if !slices.Equal(finished, upTo(3)) {
			t.Fatalf("finished %v", finished)
		}
	})
}

func TestReportIsExactAfterCrashes(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		id := submit(t, env, eachOf(30, func(_ context.Context, n int) error {
			if n%10 == 0 {
				return iteration.Reject(errors.New("same"), errors.New("same"), progress.RowError{Column: "n", Code: "round", Message: "too round"})
			}
			return nil
		}))
		env.Interrupt(testutil.AfterUnit(12))
		env.Crash(testutil.AfterUnit(10))
		env.Expect(id, worker.Ready, 11, 1)
		env.Drain()
		env.Expect(id, worker.Completed, 27, 3)
		var got []string
		for _, e := range env.RowErrors(id, "numbers") {
			got = append(got, fmt.Sprint(e.Row, ".", e.Index, e.Code))
		}
		if want := "10.0 10.1 10.2round 20.0 20.1 20.2round 30.0 30.1 30.2round"; strings.Join(got, " ") != want {
			t.Fatalf("report %v", got)
		}
		if s := env.Status(id); s.Crashes != 1 || s.Interruptions != 1 || s.Errors != 0 {
			t.Fatalf("status %+v", s)
		}
	})
}

func TestRejectAtRejectsOneRowOfABatch(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			_, err := iteration.Each(ctx, job, "rows", iteration.Batches(iteration.Slice(upTo(9)), 4), func(ctx context.Context, batch []int) error {
				for i, n := range batch {
					if n == 2 || n == 7 {
						iteration.RejectAt(ctx, i, errors.New("no"))
					}
				}
				return nil
			})
			return err
		})
		env.Drain()
		env.Expect(id, worker.Completed, 7, 2)
		if errs := env.RowErrors(id, "rows"); len(errs) != 2 || errs[0].Row != 2 || errs[1].Row != 7 {
			t.Fatalf("report %+v", errs)
		}
	})
}

func TestReportLimits(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		id := submit(t, env, eachOf(100, func(context.Context, int) error {
			return iteration.Reject(slices.Repeat([]error{errors.New("bad")}, 5)...)
		}, iteration.MaxRowErrors(2), iteration.MaxFailedRows(3)))
		env.Drain()
		env.Expect(id, worker.Dead, 0, 4)
		wantError(t, env, id, worker.Dead, "more than 3 rows have failed")
		if errs := env.RowErrors(id, "numbers"); len(errs) != 12 || errs[2].Message != "and 3 more in this row" {
			t.Fatalf("report %+v", errs)
		}
	})
}

func TestFoldIsExactAfterACrashAndAFailedUnit(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var counts map[string]int
		failed := false
		id := submit(t, env, func(ctx context.Context, job *bareJob) (err error) {
			counts, _, err = iteration.Fold(ctx, job, "parity", iteration.Slice(upTo(20)), func(_ context.Context, n int) (string, error) {
				if n == 15 && !failed {
					failed = true
					return "odd", errors.New("halfway")
				}
				return []string{"even", "odd"}[n%2], nil
			}, func(counts *map[string]int, parity string) {
				if *counts == nil {
					*counts = map[string]int{}
				}
				(*counts)[parity]++
			})
			if err != nil {
				return err
			}
			return iteration.Do(ctx, job, "after", func(context.Context) error { return nil })
		}, worker.Backoff(func(int) time.Duration { return 0 }))
		env.Interrupt(testutil.AfterUnit(5))
		env.Crash(testutil.AfterUnit(5))
		env.Interrupt(testutil.AtStep("after"))
		env.Drain()
		env.Expect(id, worker.Completed, 20, 0)
		if !maps.Equal(counts, map[string]int{"even": 10, "odd": 10}) {
			t.Fatalf("counts %v", counts)
		}
	})
}

func TestAccumulatorThatPanicsHalfwayIsNotCommitted(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		sum, panicked := 0, false
		id := submit(t, env, func(ctx context.Context, job *bareJob) (err error) {
			sum, _, err = iteration.Fold(ctx, job, "sum", iteration.Slice(upTo(4)), func(_ context.Context, n int) (int, error) { return n, nil },
				func(sum *int, n int) {
					*sum += n
					if n == 3 && !panicked {
						panicked = true
						panic("halfway")
					}
				})
			return err
		}, worker.Backoff(func(int) time.Duration { return 0 }))
		env.Drain()
		env.Expect(id, worker.Completed, 4, 0)
		if sum != 10 {
			t.Fatalf("sum %d", sum)
		}
	})
}

func TestKeysAreStableAndDistinct(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		units := map[string]int{}
		calls := 0
		submit(t, env, eachOf(5, func(ctx context.Context, n int) error {
			calls++
			if before, ok := units[iteration.Key(ctx)]; ok && before != n {
				t.Errorf("units %d and %d share a key", before, n)
			}
			units[iteration.Key(ctx)] = n
			return nil
		}))
		env.Crash(testutil.AfterUnit(3))
		env.Drain()
		if len(units) != 5 || calls != 8 {
			t.Fatalf("%d keys in %d calls", len(units), calls)
		}
	})
}

func TestCommitEveryUnitRepeatsNothingAfterACrash(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var seen []int
		submit(t, env, eachOf(5, collect(&seen), iteration.CommitEveryUnit()))
		env.Crash(testutil.AfterUnit(3))
		env.Drain()
		if !slices.Equal(seen, upTo(5)) {
			t.Fatalf("ran %v", seen)
		}
	})
}

func TestDeadJobCanSkipItsUnitOrRestart(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var seen []int
		id := submit(t, env, eachOf(5, func(_ context.Context, n int) error {
			seen = append(seen, n)
			if n == 3 {
				return worker.Permanent(errors.New("poison"))
			}
			return nil
		}))
		env.Drain()
		if s := env.Status(id); s.State != worker.Dead || !strings.HasPrefix(s.FailedUnit, "unit 3") {
			t.Fatalf("status %+v", s)
		}
		for _, act := range []func(context.Context, string) error{env.Client.Retry, env.Client.Restart, env.Client.SkipUnit} {
			must.OK(t, act(t.Context(), id))
			env.Drain()
		}
		env.Expect(id, worker.Completed, 4, 1)
		if want := []int{1, 2, 3, 3, 1, 2, 3, 4, 5}; !slices.Equal(seen, want) {
			t.Fatalf("ran %v", seen)
		}
		if errs := env.RowErrors(id, "numbers"); len(errs) != 1 || errs[0].Row != 3 || errs[0].Code != "skipped" {
			t.Fatalf("report %+v", errs)
		}
	})
}

func TestCallbacksFollowTheLoop(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var log []string
		note := func(text string) error { log = append(log, text); return nil }
		var cancelled string
		enqueue := handle(env, eachOf(2, func(ctx context.Context, _ int) error {
			if cancelled != "" {
				return env.Client.Cancel(ctx, cancelled)
			}
			return nil
		}, iteration.CommitEveryUnit(), iteration.On(iteration.Callbacks{
			Start:    func(context.Context) error { return note("start") },
			Resume:   func(context.Context) error { return note("resume") },
			Stop:     func(_ context.Context, why iteration.StopReason) { _ = note("stop:" + string(why)) },
			Cancel:   func(context.Context) { _ = note("cancelled") },
			Complete: func(_ context.Context, tally iteration.Tally) error { return note(fmt.Sprint("complete:", tally.Done)) },
			Around:   func(ctx context.Context, unit func(context.Context) error) error { _ = note("unit"); return unit(ctx) },
		})))
		_, err := enqueue()
		must.OK(t, err)
		env.Interrupt(testutil.AfterUnit(1))
		env.Drain()
		cancelled, err = enqueue()
		must.OK(t, err)
		env.Drain()
		env.Expect(cancelled, worker.Cancelled, 1, 0)
		if got := strings.Join(log, " "); got != "start unit stop:shutdown resume unit complete:2 start unit stop:cancel cancelled" {
			t.Fatal(got)
		}
	})
}

func TestThrottleFreesTheSlotAndSpendsNoAttempt(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		busy := true
		id := submit(t, env, eachOf(3, collect(new([]int)), iteration.Throttle(func(context.Context) (bool, error) { return busy, nil }, time.Minute)), worker.MaxAttempts(1))
		env.Drain()
		env.Expect(id, worker.Scheduled, 0, 0)
		busy = false
		env.Advance(time.Minute)
		env.Drain()
		env.Expect(id, worker.Completed, 3, 0)
	})
}

func TestRateSpacesUnits(t *testing.T) {
	env := testutil.New(t)
	var starts []time.Time
	submit(t, env, eachOf(5, func(context.Context, int) error { starts = append(starts, time.Now()); return nil }, iteration.Rate(100, time.Second)))
	began := time.Now()
	env.Drain()
	if starts[4].Sub(began) < 40*time.Millisecond {
		t.Fatalf("5 units at 100 a second began within %v", starts[4].Sub(began))
	}
}

func TestUnitWhoseContextEndedRunsAgain(t *testing.T) {
	type work = func(context.Context) error
	for name, body := range map[string]func(context.Context, *bareJob, work) error{
		"rejected": func(ctx context.Context, job *bareJob, do work) error {
			return eachOf(1, func(ctx context.Context, _ int) error { return iteration.Reject(do(ctx)) })(ctx, job)
		},
		"step": func(ctx context.Context, job *bareJob, do work) error {
			return iteration.Do(ctx, job, "step", func(ctx context.Context) error { _ = do(ctx); return nil })
		},
		"hand-written": func(ctx context.Context, job *bareJob, do work) error {
			progress.Rows(job, "rows").Fail(ctx, 1, progress.RowError{Message: do(ctx).Error()})
			return job.Boundary(ctx)
		},
	} {
		t.Run(name, func(t *testing.T) {
			env := testutil.New(t)
			id := submit(t, env, func(ctx context.Context, job *bareJob) error {
				ctx, cancel := context.WithCancel(ctx)
				defer cancel()
				return body(ctx, job, func(ctx context.Context) error { cancel(); return ctx.Err() })
			})
			env.Drain()
			env.Expect(id, worker.Retrying, 0, 0)
		})
	}
}

func TestJobYieldsOnlyOnceItHasFinishedAUnit(t *testing.T) {
	env, runs := testutil.New(t), 0
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		runs++
		if runs > 4 {
			return worker.Permanent(errors.New("no headway"))
		}
		time.Sleep(20 * time.Millisecond) // a start that outlasts its turn
		return eachOf(3, func(ctx context.Context, _ int) error { return job.Boundary(ctx) })(ctx, job)
	}, worker.YieldAfter(time.Nanosecond))
	env.Drain()
	env.Expect(id, worker.Completed, 3, 0)
}

func TestThrottleDoesNotHideAFailedCommit(t *testing.T) {
	env, ran := testutil.New(t), false
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		_, _, err := iteration.Fold(ctx, job, "text", iteration.Range(1, 2),
			func(context.Context, int64) (string, error) {
				time.Sleep(100 * time.Millisecond) // until the throttle is asked again
				return strings.Repeat("x", 2<<20), nil
			},
			func(text *string, more string) { *text, ran = more, true },
			iteration.Throttle(func(context.Context) (bool, error) { return ran, nil }, time.Minute))
		return err
	})
	env.Drain()
	wantError(t, env, id, worker.Dead, "the limit is 1 MiB")
}
