package iteration_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestOptionsAtTheirExtremesWorkOrAreRefusedByName(t *testing.T) {
	idle := func(context.Context) (bool, error) { return false, nil }
	options := map[string]func(n int) iteration.Option{
		"Parallel":       iteration.Parallel,
		"MaxRowErrors":   iteration.MaxRowErrors,
		"MaxOutstanding": iteration.MaxOutstanding,
		"MaxFailedRows":  func(n int) iteration.Option { return iteration.MaxFailedRows(int64(n)) },
		"MaxReportBytes": func(n int) iteration.Option { return iteration.MaxReportBytes(int64(n)) },
		"Rate":           func(n int) iteration.Option { return iteration.Rate(n, time.Nanosecond) },
		"Rate is":        func(n int) iteration.Option { return iteration.Rate(math.MaxInt, time.Duration(n)) },
		"Throttle":       func(n int) iteration.Option { return iteration.Throttle(idle, time.Duration(n)) },
	}
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var option iteration.Option
		leaf.Handle(env.Worker, func(context.Context, *worker.Job[int]) error { return nil })
		enqueue := handle(env, func(ctx context.Context, job *bareJob) error {
			_, err := iteration.FanOut(ctx, job, "loop", iteration.Slice(upTo(3)), func(_ context.Context, n int) (worker.Child, error) {
				return leaf.Child(n), failAt(2, iteration.Reject(errors.New("no")))(n)
			}, option)
			return err
		})
		for name, build := range options {
			for _, n := range []int{math.MinInt, -1, 0, math.MaxInt32, math.MaxInt - 1, math.MaxInt} {
				option = build(n)
				id, err := enqueue()
				must.OK(t, err)
				env.Drain()
				if n > 0 {
					env.Expect(id, worker.Completed, 0, 1)
				} else {
					wantError(t, env, id, worker.Dead, name)
				}
			}
		}
	})
}

func TestLongestThrottleKeepsItsJobReadable(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		id := submit(t, env, eachOf(1, collect(new([]int)), iteration.Throttle(func(context.Context) (bool, error) { return true, nil }, math.MaxInt64)))
		env.Drain()
		env.Expect(id, worker.Scheduled, 0, 0)
	})
}

func TestOptionThatCannotApplyIsAnError(t *testing.T) {
	idle := iteration.Throttle(func(context.Context) (bool, error) { return false, nil }, time.Second)
	for want, options := range map[string][]iteration.Option{
		"applies only to FanOut":  {iteration.MaxOutstanding(5)},
		"On is given twice":       {iteration.On(iteration.Callbacks{}), iteration.On(iteration.Callbacks{})},
		"Rate is given twice":     {iteration.Rate(10, time.Second), iteration.Rate(100, time.Minute)},
		"Throttle is given twice": {idle, idle},
		"options is nil":          {nil},
	} {
		env := testutil.New(t)
		id := submit(t, env, eachOf(1, collect(new([]int)), options...))
		env.Drain()
		wantError(t, env, id, worker.Dead, want)
	}
}

func TestWidestRangesAndBatchesKeepTheirProgressInOrder(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			spans := iteration.Spans(math.MinInt64, math.MaxInt64, math.MaxInt64)
			if _, err := iteration.Each(ctx, job, "spans", spans, func(context.Context, iteration.Span) error { return nil }); err != nil {
				return err
			}
			_, err := iteration.Each(ctx, job, "all", iteration.Batches(iteration.Range(1, 5), math.MaxInt), func(context.Context, []int64) error { return nil })
			return err
		})
		for range 3 {
			env.Interrupt(testutil.AfterUnit(1))
			if step := env.Progress(id).Current(); step.Position < 0 || step.Total < 0 || step.Fraction() < 0 || step.TimeLeft < 0 {
				t.Fatalf("step %+v", step)
			}
		}
		env.Drain()
		env.Expect(id, worker.Completed, 5, 0)
	})
}

func reportBytes(t *testing.T, rdb *redis.Client) (bytes int64) {
	t.Helper()
	for _, key := range rdb.Keys(t.Context(), "*:errors:*").Val() {
		bytes += rdb.MemoryUsage(t.Context(), key, 0).Val()
	}
	return bytes
}

func TestRowErrorsStopAt32MiBOverRunsStepsAndWithinABatch(t *testing.T) {
	rdb := redistest.Real(t).Client(t)
	env := testutil.New(t, testutil.WithRedis(rdb))
	long := strings.Repeat("x", 1000)
	rejection := iteration.Reject(slices.Repeat([]error{progress.RowError{Value: long, Message: long}}, 100)...)
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		if err := eachOf(100, func(context.Context, int) error { return rejection })(ctx, job); err != nil {
			return err
		}
		_, err := iteration.Each(ctx, job, "batch", iteration.Batches(iteration.Range(1, 1000), 500), func(context.Context, []int64) error { return rejection })
		return err
	})
	env.Interrupt(testutil.AfterUnit(50))
	env.Interrupt(testutil.AtStep("batch"))
	env.Drain()
	env.Expect(id, worker.Dead, 0, 600)
	wantError(t, env, id, worker.Dead, "raise MaxReportBytes")
	if used := reportBytes(t, rdb); used < 28<<20 || used > 40<<20 {
		t.Fatalf("the report takes %d MiB", used>>20)
	}
}

// bigUnit records many IDs and row errors in one unit.
func bigUnit(n int64, atStart func(job *bareJob, missing int)) func(context.Context, *bareJob) error {
	return func(ctx context.Context, job *bareJob) error {
		ids := make([]string, n)
		for i := range ids {
			ids[i] = fmt.Sprint("\xff", i)
		}
		done := progress.IDs[string](job, "done")
		missing, err := done.Missing(ctx, ids)
		if err != nil {
			return err
		}
		atStart(job, len(missing))
		_, err = iteration.Each(ctx, job, "rows", iteration.Batches(iteration.Range(1, n), math.MaxInt), func(ctx context.Context, _ []int64) error {
			done.Add(ctx, ids...)
			for i := range int(n / 10) {
				iteration.RejectAt(ctx, i, errors.New("no"))
			}
			return nil
		})
		return err
	}
}

func TestHeavyCommitIsAllOrNothingWhereverItsWorkerDies(t *testing.T) {
	const n = 6000
	rdb := redistest.Real(t).Client(t)
	var left, largest atomic.Int64
	var current atomic.Pointer[run.Run]
	redistest.Fail(rdb, redistest.Always, func(cmd redis.Cmder) bool {
		largest.Store(max(largest.Load(), int64(len(cmd.Args()))))
		dies := redistest.Scripts(cmd) && redistest.Containing("parts")(cmd) && left.Add(-1) == 0
		if dies {
			current.Load().Stop.Abandon()
		}
		return dies
	})
	env := testutil.New(t, testutil.WithRedis(rdb))
	enqueue := handle(env, bigUnit(n, func(job *bareJob, missing int) {
		current.Store(bridge.Run(job))
		report := env.Progress(job.ID)
		if rows := report.Done + report.Failed; int(rows)+missing != n || len(env.RowErrors(job.ID, "rows")) != int(report.Failed) {
			t.Errorf("%d IDs are missing after %d rows", missing, rows)
		}
	}))
	deaths := 0
	for ; left.Load() <= 0; deaths++ {
		left.Store(int64(deaths + 1))
		id, err := enqueue()
		must.OK(t, err)
		env.Drain()
		env.Expect(id, worker.Completed, n-n/10, n/10)
		if errs := env.RowErrors(id, "rows"); len(errs) != n/10 {
			t.Fatalf("%d row errors", len(errs))
		}
	}
	if deaths < 6 || largest.Load() > 5000 {
		t.Fatalf("the commit had %d pieces, the largest of %d arguments", deaths-1, largest.Load())
	}
}

func TestJobIsCountedByItsLargestLoop(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		twoPasses := func(ctx context.Context, job *worker.Job[int]) error {
			for _, name := range []string{"check", "load"} {
				_, err := iteration.Each(ctx, job, name, iteration.Slice(upTo(20)), func(_ context.Context, n int) error {
					if name == "load" && n == 7 {
						return iteration.Reject(errors.New("no"))
					}
					return nil
				})
				if err != nil {
					return err
				}
			}
			return nil
		}
		leaf.Handle(env.Worker, twoPasses)
		alone, err := leaf.Enqueue(t.Context(), env.Client, 0)
		must.OK(t, err)
		parent := submit(t, env, everyLoop(t, failAt(0, nil))["fan-out"])
		env.Drain()
		env.Expect(alone, worker.Completed, 19, 1)
		env.Expect(parent, worker.Completed, 5*19, 5)
	})
}
