package progress_test

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

// countRows is a hand-written loop over the rows after start, up to 10. Row 2 fails, and stop ends the run.
func countRows(start func(*progress.Counter) int64, stop func(row int64) error) func(context.Context, *bareJob) error {
	return func(ctx context.Context, job *bareJob) error {
		rows := progress.Rows(job, "rows")
		rows.Total(ctx, 10)
		for row := start(rows) + 1; row <= 10; row++ {
			if err := stop(row); err != nil {
				return err
			}
			if row == 2 {
				rows.Fail(ctx, row, progress.RowError{Message: "no"})
			} else {
				rows.Done(ctx, 1)
			}
			if err := job.Boundary(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

func fromTheTop(*progress.Counter) int64 { return 0 }

func threeAttempts(t *testing.T, env *testutil.Env, body func(context.Context, *bareJob) error) string {
	t.Helper()
	kind := worker.Define[struct{}]("test", worker.MaxAttempts(3), worker.Backoff(func(int) time.Duration { return 0 }))
	kind.Handle(env.Worker, body)
	id, err := kind.Enqueue(t.Context(), env.Client, struct{}{})
	if err != nil {
		t.Fatal(err)
	}
	env.Drain()
	return id
}

func TestLoopThatStartsAgainRunsOutOfAttempts(t *testing.T) {
	env, runs := testutil.New(t), 0
	id := threeAttempts(t, env, countRows(fromTheTop, func(row int64) error {
		if row != int64(6-runs%2*2) || runs > 20 { // it gets less far in every other run
			return nil
		}
		runs++
		return errors.New("boom")
	}))
	env.Expect(id, worker.Dead, 4, 1)
	if runs != 3 {
		t.Fatalf("it ran %d times", runs)
	}
}

func TestAddingTheSameIDsAgainIsNotProgress(t *testing.T) {
	env, runs := testutil.New(t), 0
	id := threeAttempts(t, env, func(ctx context.Context, job *bareJob) error {
		runs++
		if runs > 20 {
			return nil
		}
		progress.IDs[int](job, "ids").Add(ctx, 1)
		return errors.Join(job.Boundary(ctx), errors.New("boom"))
	})
	env.Expect(id, worker.Dead, 0, 0)
}

func TestCountsAreExactWhetherALoopStartsAgainOrContinues(t *testing.T) {
	for name, start := range map[string]func(*progress.Counter) int64{"starts again": fromTheTop, "continues": (*progress.Counter).Continue} {
		t.Run(name, func(t *testing.T) {
			env, failed := testutil.New(t), map[int64]bool{}
			id := threeAttempts(t, env, countRows(start, func(row int64) error {
				if failed[row] {
					return nil
				}
				failed[row] = true
				return errors.New("once at every row")
			}))
			env.Expect(id, worker.Completed, 9, 1)
			if err := progress.WriteReport(t.Context(), io.Discard, env.Client, id); err != nil || env.Progress(id).Current().Errors != 1 {
				t.Fatalf("%v with %+v", err, env.Progress(id).Current())
			}
		})
	}
}

func TestCounterPastItsLimitIsDeadDespiteAStopUntilThatIsRaised(t *testing.T) {
	for name, option := range map[string]func(int64) progress.CounterOption{"MaxFailedRows": progress.MaxFailedRows, "MaxReportBytes": progress.MaxReportBytes} {
		env, limit := testutil.New(t), int64(0)
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			rows := progress.Rows(job, "rows", option(limit))
			if rows.Continue() == 0 {
				rows.Fail(ctx, 1, progress.RowError{Message: "no"})
			}
			return job.Boundary(ctx)
		})
		env.Interrupt(testutil.AfterUnit(1))
		for _, limit = range []int64{0, math.MinInt64, math.MaxInt64} {
			if limit != 0 {
				if err := env.Client.Retry(t.Context(), id); err != nil {
					t.Fatal(err)
				}
			}
			env.Drain()
			if s := env.Status(id); limit <= 0 && (s.State != worker.Dead || !strings.Contains(s.Error, name)) {
				t.Fatalf("under %d the job is %s: %s", limit, s.State, s.Error)
			}
		}
		env.Expect(id, worker.Completed, 0, 1)
	}
}

func TestCountsAtTheirExtremesAreKeptOrRefused(t *testing.T) {
	for _, n := range []int64{math.MinInt64, -1, 0, 1e12, 1e12 + 1, math.MaxInt64} {
		redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
			env := testutil.New(t, testutil.WithRedis(rdb))
			id := submit(t, env, func(ctx context.Context, job *bareJob) error {
				rows := progress.Rows(job, "rows")
				rows.Total(ctx, n)
				rows.Done(ctx, n)
				return nil
			})
			env.Drain()
			if -1 <= n && n <= 1e12 {
				env.Expect(id, worker.Completed, max(n, 0), 0)
			} else {
				env.Expect(id, worker.Dead, 0, 0)
				if !strings.Contains(env.Status(id).Error, "limit is a trillion") {
					t.Fatal(env.Status(id).Error)
				}
			}
			if step := env.Progress(id).Current(); step.Total != max(n, 0) || step.Fraction() < 0 || step.TimeLeft < 0 {
				t.Fatalf("step %+v", step)
			}
		})
	}
}

func TestHugeRowNumbersStayInOrder(t *testing.T) {
	numbers := []int64{math.MinInt64, -1, 0, 900_719_925_473, 900_719_925_474, 1e15, 1 << 60, 1<<60 + 1, math.MaxInt64 - 1, math.MaxInt64}
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		env := testutil.New(t, testutil.WithRedis(rdb))
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			for _, row := range slices.Backward(numbers) {
				progress.Rows(job, "rows").Fail(ctx, row, make([]progress.RowError, 12)...)
			}
			return nil
		})
		env.Drain()
		errs := env.RowErrors(id, "rows")
		for i := range 12 * len(numbers) {
			if errs[i].Row != numbers[i/12] || errs[i].Index != i%12 {
				t.Fatalf("line %d is %+v", i, errs[i])
			}
		}
		if page, err := progress.Errors(t.Context(), env.Client, id, "rows", math.MaxInt, progress.MaxPage); err != nil || len(page) > 0 {
			t.Fatalf("the last page of all has %d lines, and the error %v", len(page), err)
		}
	})
}
