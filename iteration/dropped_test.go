package iteration_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

var leaf = worker.Define[int]("leaf")

func newBucket(t *testing.T) checkpoint.Bucket {
	t.Helper()
	bucket, err := checkpoint.Open(t.Context(), "file://"+t.TempDir())
	must.OK(t, err)
	return bucket
}

// everyLoop returns each kind of loop over 1 to 5, with the same unit.
func everyLoop(t *testing.T, unit func(n int) error) map[string]func(context.Context, *bareJob) error {
	source, to := iteration.Slice(upTo(5)), iteration.Destination{Bucket: newBucket(t), Name: "out.jsonl", Overwrite: true}
	do := func(_ context.Context, n int) error { return unit(n) }
	return map[string]func(context.Context, *bareJob) error{
		"each":     eachOf(5, do),
		"parallel": eachOf(5, do, iteration.Parallel(3)),
		"around": eachOf(5, do, iteration.On(iteration.Callbacks{
			Around: func(ctx context.Context, unit func(context.Context) error) error { _ = unit(ctx); return nil },
		})),
		"fold": func(ctx context.Context, job *bareJob) error {
			_, _, err := iteration.Fold(ctx, job, "numbers", source, func(_ context.Context, n int) (int, error) { return n, unit(n) }, func(sum *int, n int) { *sum += n })
			return err
		},
		"export": func(ctx context.Context, job *bareJob) error {
			_, err := iteration.Export(ctx, job, "numbers", source, to,
				func(_ context.Context, n int, out *iteration.Output[int]) error {
					return errors.Join(out.Write(n), unit(n))
				})
			return err
		},
		"fan-out": func(ctx context.Context, job *bareJob) error {
			_, err := iteration.FanOut(ctx, job, "numbers", source, func(_ context.Context, n int) (worker.Child, error) { return leaf.Child(n), unit(n) })
			return err
		},
	}
}

func failAt(at int, err error) func(int) error {
	return func(n int) error {
		if n == at {
			return err
		}
		return nil
	}
}

func TestDroppedErrorFailsTheJobAndStopsLaterSteps(t *testing.T) {
	bodies := everyLoop(t, failAt(2, errors.New("boom")))
	bodies["step"] = func(ctx context.Context, job *bareJob) error {
		return iteration.Do(ctx, job, "step", func(context.Context) error { return errors.New("boom") })
	}
	for name, body := range bodies {
		t.Run(name, func(t *testing.T) {
			env := testutil.New(t)
			var verdict worker.Outcome
			id := submit(t, env, func(ctx context.Context, job *bareJob) error {
				_ = body(ctx, job)
				_ = iteration.Do(ctx, job, "announce", func(context.Context) error { t.Error("a later step ran"); return nil })
				verdict, _ = job.Outcome(nil)
				return nil
			})
			leaf.Handle(env.Worker, func(context.Context, *worker.Job[int]) error { return nil })
			env.Drain()
			wantError(t, env, id, worker.Retrying, "boom")
			if verdict != worker.RunFailed {
				t.Errorf("a middleware is told that the job %s", verdict)
			}
		})
	}
}

func TestRecoveredPanicOfAStepFailsTheJob(t *testing.T) {
	env := testutil.New(t)
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		defer func() { _ = recover() }()
		return iteration.Do(ctx, job, "step", func(context.Context) error { panic("boom") })
	})
	env.Drain()
	wantError(t, env, id, worker.Retrying, `step "step": it panicked`)
}

func TestSnoozeHoldsWhetherDroppedOrGivenForAnError(t *testing.T) {
	for name, c := range map[string]struct{ unit, handler error }{
		"dropped": {worker.Snooze(time.Hour), nil},
		"given":   {errors.New("rate limited"), worker.Snooze(time.Hour)},
	} {
		t.Run(name, func(t *testing.T) {
			env := testutil.New(t)
			var verdict worker.Outcome
			id := submit(t, env, func(ctx context.Context, job *bareJob) error {
				_ = everyLoop(t, failAt(2, c.unit))["each"](ctx, job)
				verdict, _ = job.Outcome(c.handler)
				return c.handler
			})
			env.Drain()
			env.Expect(id, worker.Scheduled, 1, 0)
			if verdict != worker.RunSnoozed {
				t.Errorf("a middleware is told that the job %s", verdict)
			}
		})
	}
}

func TestHandlerThatNoLongerReachesItsExportOrFanOutFails(t *testing.T) {
	for _, name := range []string{"export", "fan-out"} {
		env := testutil.New(t)
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			if job.Resumed {
				return nil
			}
			return everyLoop(t, failAt(0, nil))[name](ctx, job)
		})
		env.Interrupt(testutil.AfterUnit(2))
		env.Drain()
		wantError(t, env, id, worker.Retrying, "without reaching the "+name)
	}
}

func TestHandledTooManyFailedRowsIsTheSameOnEveryResume(t *testing.T) {
	env := testutil.New(t)
	enqueue := handle(env, func(ctx context.Context, job *bareJob) error {
		unit := failAt(2, iteration.Reject(errors.New("no")))
		err := eachOf(5, func(_ context.Context, n int) error { return unit(n) }, iteration.MaxFailedRows(0))(ctx, job)
		if !errors.Is(err, iteration.ErrTooManyFailedRows) {
			return errors.Join(err, errors.New("the limit was passed over"))
		}
		return iteration.Do(ctx, job, "tell", func(context.Context) error { return nil })
	})
	env.EveryBoundary(func() {}, enqueue, func(id string) { env.Expect(id, worker.Completed, 1, 1) })
}

func TestRowRejectedInFlightAtAStopStillCountsAgainstTheLimit(t *testing.T) {
	env := testutil.New(t)
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		started := make(chan struct{})
		err := eachOf(8, func(_ context.Context, n int) error {
			switch n {
			case 1:
				<-started
			case 2:
				close(started)
				<-bridge.Run(job).Stop.Asked().Done()
				return iteration.Reject(errors.New("no"))
			}
			return nil
		}, iteration.Parallel(4), iteration.MaxFailedRows(0))(ctx, job)
		if err != nil {
			return err
		}
		return iteration.Do(ctx, job, "apply", func(context.Context) error { t.Error("the next step ran"); return nil })
	})
	env.Interrupt(testutil.AfterUnit(1))
	env.Drain()
	wantError(t, env, id, worker.Dead, "more than 0 rows have failed")
}

func TestBreakFinishesTheLoopWithItsUnit(t *testing.T) {
	for name, body := range everyLoop(t, failAt(3, fmt.Errorf("enough: %w", iteration.Break))) {
		t.Run(name, func(t *testing.T) {
			env := testutil.New(t)
			leaf.Handle(env.Worker, func(context.Context, *worker.Job[int]) error { return nil })
			env.EveryBoundary(func() {}, handle(env, body), func(id string) {
				report := env.Progress(id)
				if step := report.Current(); report.State != worker.Completed || !step.Finished || step.Done != 3 || step.Total != 3 {
					t.Errorf("the job is %s with %+v", report.State, step)
				}
			})
		})
	}
}

func TestAroundMustCallItsUnitOnce(t *testing.T) {
	for calls, want := range map[int]string{0: "did not call its unit", 2: "called its unit twice"} {
		env := testutil.New(t)
		id := submit(t, env, eachOf(1, collect(new([]int)), iteration.On(iteration.Callbacks{
			Around: func(ctx context.Context, unit func(context.Context) error) error {
				for range calls {
					_ = unit(ctx)
				}
				return nil
			},
		})))
		env.Drain()
		wantError(t, env, id, worker.Dead, want)
	}
}

func TestTypedNilErrorFailsOnlyItsJob(t *testing.T) {
	var typedNil error = (*fs.PathError)(nil)
	for _, bad := range []error{typedNil, fmt.Errorf("wrapped: %w", typedNil)} {
		nothing := collect(new([]int))
		bodies := everyLoop(t, failAt(1, bad))
		bodies["step"] = func(ctx context.Context, job *bareJob) error {
			return iteration.Do(ctx, job, "step", func(context.Context) error { return bad })
		}
		bodies["callback"] = eachOf(1, nothing, iteration.On(iteration.Callbacks{Start: func(context.Context) error { return bad }}))
		bodies["throttle"] = eachOf(1, nothing, iteration.Throttle(func(context.Context) (bool, error) { return false, bad }, time.Second))
		bodies["source"] = func(ctx context.Context, job *bareJob) error {
			return loopOver(ctx, job, iteration.SourceFunc[int, int](func(context.Context, *int, func(iteration.Item[int, int]) bool) error { return bad }))
		}
		for name, body := range bodies {
			t.Run(name, func(t *testing.T) {
				env := testutil.New(t)
				id := submit(t, env, func(ctx context.Context, job *bareJob) error {
					if outcome, text := job.Outcome(bad); outcome != worker.RunFailed || text == "" || run.IsPermanent(bad) {
						t.Error("it is not taken for an ordinary failure")
					}
					return body(ctx, job)
				})
				env.Drain()
				wantError(t, env, id, worker.Retrying, "panics when it is read")
			})
		}
	}
}

func TestGoroutineThatOutlivesItsHandlerGetsErrors(t *testing.T) {
	for _, units := range []int{0, 2} {
		env := testutil.New(t)
		var late *bareJob
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			late = job
			if units == 0 {
				return worker.SetResult(job, "kept")
			}
			return eachOf(units, collect(new([]int)))(ctx, job)
		})
		env.Drain()
		ctx := t.Context()
		ids := progress.IDs[int](late, "ids")
		ids.Add(ctx, 1)
		progress.Rows(late, "rows").Done(ctx, 1)
		_, missing := ids.Missing(ctx, []int{1})
		errs := []error{
			missing, late.Boundary(ctx), late.Boundary(ctx), eachOf(1, collect(new([]int)))(ctx, late),
			iteration.Do(ctx, late, "late", func(context.Context) error { t.Error("a late step ran"); return nil }),
		}
		if i := slices.IndexFunc(errs, func(err error) bool { return !errors.Is(err, run.ErrClosed) }); i >= 0 {
			t.Errorf("call %d returned %v", i, errs[i])
		}
		env.Expect(id, worker.Completed, int64(units), 0)
	}
}

func TestHandlerThatReturnsWhileItsLoopRunsFails(t *testing.T) {
	env := testutil.New(t)
	entered, ended := make(chan struct{}), make(chan error)
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		go func() {
			_, err := iteration.Each(context.WithoutCancel(ctx), job, "endless", iteration.Range(1, 1<<60), func(_ context.Context, n int64) error {
				if n == 3 {
					close(entered)
				}
				return nil
			}, iteration.CommitEveryUnit())
			ended <- err
		}()
		<-entered
		return nil
	})
	env.Drain()
	if err := <-ended; err == nil {
		t.Error("the loop went on")
	}
	wantError(t, env, id, worker.Retrying, "another goroutine was running one of its steps")
}

func TestBoundaryThatRacesWithTheHandlersReturnEndsInAnError(t *testing.T) {
	env := testutil.New(t)
	ended := make(chan error, 1)
	enqueue := handle(env, func(ctx context.Context, job *bareJob) error {
		go func() {
			var err error
			for err == nil {
				progress.Rows(job, "rows").Done(ctx, 1)
				bridge.Run(job).Commits().Soon()
				err = job.Boundary(context.WithoutCancel(ctx))
			}
			ended <- err
		}()
		return nil
	})
	for range 30 {
		_, err := enqueue()
		must.OK(t, err)
		env.Drain()
		if err := <-ended; !errors.Is(err, run.ErrClosed) {
			t.Fatal(err)
		}
	}
}

func TestBoundaryStopsAHandlerAsSoonAsItCanSeeTheShutdown(t *testing.T) {
	env := testutil.New(t)
	running, stop := context.WithCancel(t.Context())
	defer stop()
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		stop()
		return job.Boundary(ctx)
	})
	must.OK(t, env.Worker.Run(running))
	env.Expect(id, worker.Ready, 0, 0)
}
