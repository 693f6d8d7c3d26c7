package progress_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type bareJob = worker.Job[struct{}]

func submit(t *testing.T, env *testutil.Env, body func(context.Context, *bareJob) error) string {
	t.Helper()
	kind := worker.Define[struct{}]("test")
	kind.Handle(env.Worker, body)
	id, err := kind.Enqueue(t.Context(), env.Client, struct{}{})
	if err != nil {
		t.Fatal(err)
	}
	return id
}

// addAll is a hand-written loop. It notes each ID that it handles.
func addAll[T progress.ID](ids []T, handled *[]T) func(context.Context, *bareJob) error {
	return func(ctx context.Context, job *bareJob) error {
		done := progress.IDs[T](job, "ids")
		todo, err := done.Missing(ctx, ids)
		if err != nil {
			return err
		}
		for _, id := range todo {
			*handled = append(*handled, id)
			done.Add(ctx, id)
			if err := job.Boundary(ctx); err != nil {
				return err
			}
		}
		todo, err = done.Missing(ctx, ids)
		if len(todo) > 0 {
			return worker.Permanent(fmt.Errorf("still missing: %v", todo))
		}
		return err
	}
}

func resumesByID[T progress.ID](t *testing.T, ids []T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		env := testutil.New(t, testutil.WithRedis(rdb))
		var handled []T
		id := submit(t, env, addAll(ids, &handled))
		for _, n := range []int{1, 10, 20, 40} {
			env.Interrupt(testutil.AfterUnit(n))
		}
		env.Drain()
		env.Expect(id, worker.Completed, 0, 0)
		if !slices.Equal(handled, ids) {
			t.Fatalf("handled %v", handled)
		}
		if keys := rdb.Keys(t.Context(), "*:ids:*").Val(); len(keys) > 0 {
			t.Fatalf("the completed job left %q", keys)
		}
	})
}

func TestIDsSurviveInterruptions(t *testing.T) {
	signed, unsigned, texts := []int64{math.MinInt64, math.MaxInt64, 9007199254740993, 9007199254740992}, []uint64{math.MaxUint64}, []string{""}
	for i := range 1200 {
		signed, unsigned, texts = append(signed, int64(i-600)), append(unsigned, uint64(i*i)), append(texts, fmt.Sprint("é\n", i))
	}
	t.Run("signed", func(t *testing.T) { resumesByID(t, signed) })
	t.Run("unsigned", func(t *testing.T) { resumesByID(t, unsigned) })
	t.Run("text", func(t *testing.T) { resumesByID(t, texts) })
}

func usedMemory(t *testing.T, rdb *redis.Client) (bytes int64) {
	t.Helper()
	for _, key := range rdb.Keys(t.Context(), "*").Val() {
		bytes += rdb.MemoryUsage(t.Context(), key, 0).Val()
	}
	return bytes
}

func TestIDSetsAreCompact(t *testing.T) {
	const n = 100_000
	random := rand.New(rand.NewPCG(1, 2))
	sparse := make([]int, n)
	for i := range sparse {
		sparse[i] = random.Int()
	}
	shuffled := random.Perm(n)
	for name, ids := range map[string][]int{"dense": slices.Sorted(slices.Values(shuffled)), "shuffled": shuffled, "sparse": sparse} {
		t.Run(name, func(t *testing.T) {
			rdb := redistest.Real(t).Client(t)
			limit := int64(5 * n)
			if name == "sparse" {
				for chunk := range slices.Chunk(ids, 1000) {
					members := make([]any, len(chunk))
					for i, id := range chunk {
						members[i] = id
					}
					rdb.SAdd(t.Context(), "plain", members...)
				}
				limit = usedMemory(t, rdb) * 11 / 10
				rdb.Del(t.Context(), "plain")
			}
			env := testutil.New(t, testutil.WithRedis(rdb))
			submit(t, env, addAll(ids, new([]int)))
			env.Interrupt(testutil.AfterUnit(n))
			if used := usedMemory(t, rdb); used > limit || used < n {
				t.Fatalf("%d IDs take %d bytes, and the limit is %d", n, used, limit)
			}
		})
	}
}

func TestUnfinishedUnitRecordsNothing(t *testing.T) {
	env := testutil.New(t)
	var missing []int
	id := submit(t, env, func(ctx context.Context, job *bareJob) (err error) {
		done, rows := progress.IDs[int](job, "ids"), progress.Rows(job, "rows")
		missing, err = done.Missing(ctx, []int{1, 2})
		if job.Resumed {
			return err
		}
		done.Add(ctx, 1)
		rows.Done(ctx, 1)
		if err := job.Boundary(ctx); err != nil {
			return err
		}
		done.Add(ctx, 2)
		rows.Fail(ctx, 2, progress.RowError{Message: "no"})
		return errors.New("halfway")
	})
	env.Drain()
	env.Advance(time.Second)
	env.Drain()
	env.Expect(id, worker.Completed, 1, 0)
	if !slices.Equal(missing, []int{2}) {
		t.Fatalf("missing %v", missing)
	}
}

func TestReportIsOrderedPagedAndSafeToOpen(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		env := testutil.New(t, testutil.WithRedis(rdb))
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			rows := progress.Rows(job, "rows")
			rows.Total(ctx, 10)
			rows.Fail(ctx, 100_000_000_000, progress.RowError{Message: "far"})
			rows.Fail(ctx, 9, progress.RowError{Column: "a", Value: "=1+1", Code: "bad", Message: "b, c"}, progress.RowError{Message: "\xff"})
			rows.Done(ctx, 3)
			return job.Boundary(ctx)
		})
		env.Interrupt(testutil.AfterUnit(1))
		if step := env.Progress(id).Current(); step.Name != "rows" || step.Fraction() != 0.5 || step.Errors != 3 {
			t.Fatalf("step %+v", step)
		}
		page, err := progress.Errors(t.Context(), env.Client, id, "rows", 1, 1)
		if err != nil || len(page) != 1 || page[0].Row != 9 || page[0].Index != 1 {
			t.Fatalf("page %+v, %v", page, err)
		}
		var report strings.Builder
		err = progress.WriteReport(t.Context(), &report, env.Client, id)
		want := "row,column,value,code,message,step\n9,a,\"'=1+1\",bad,\"b, c\",rows\n9,,,,\uFFFD,rows\n100000000000,,,,far,rows\n"
		if err != nil || report.String() != want {
			t.Fatalf("report %q, %v", report.String(), err)
		}
	})
}

func TestReportExpiresAndLeavesNothing(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		env := testutil.New(t, testutil.WithRedis(rdb))
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			progress.Rows(job, "rows").Fail(ctx, 1, progress.RowError{Message: "no"})
			return worker.SetResult(job, "done")
		})
		env.Drain()
		env.Advance(7*24*time.Hour - time.Minute)
		env.Drain()
		env.Expect(id, worker.Completed, 0, 1)
		env.Advance(time.Minute)
		env.Drain()
		if _, err := progress.Read(t.Context(), env.Client, id); !errors.Is(err, worker.ErrNotFound) {
			t.Fatalf("Read returned %v", err)
		}
		if keys := rdb.Keys(t.Context(), "*:job*").Val(); len(keys) > 0 {
			t.Fatalf("it left %q", keys)
		}
	})
}

func TestSettingATotalIsNotProgress(t *testing.T) {
	env := testutil.New(t)
	kind := worker.Define[struct{}]("test", worker.MaxAttempts(2), worker.Backoff(func(int) time.Duration { return 0 }))
	kind.Handle(env.Worker, func(ctx context.Context, job *bareJob) error {
		progress.Rows(job, "rows").Total(ctx, 10)
		return errors.Join(job.Boundary(ctx), errors.New("boom"))
	})
	id, err := kind.Enqueue(t.Context(), env.Client, struct{}{})
	if err != nil {
		t.Fatal(err)
	}
	env.Drain()
	env.Expect(id, worker.Dead, 0, 0)
	if env.Progress(id).Current().Total != 10 {
		t.Fatalf("step %+v", env.Progress(id).Current())
	}
}
