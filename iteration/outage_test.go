package iteration_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestFailedReadOfProgressSpendsNoAttempt(t *testing.T) {
	rdb, seen := redistest.Mini(t), map[string]bool{}
	var mu sync.Mutex // the committer sends commands too
	firstOfEachRead := redistest.Fail(rdb, redistest.Always, func(cmd redis.Cmder) bool {
		mu.Lock()
		defer mu.Unlock()
		first := redistest.Containing(":job:")(cmd) && !seen[cmd.Name()]
		seen[cmd.Name()] = seen[cmd.Name()] || first
		return first
	})
	env := testutil.New(t, testutil.WithRedis(rdb))
	parent, child := worker.Define[int]("parent", worker.MaxAttempts(1)), worker.Define[int]("child")
	child.Handle(env.Worker, func(context.Context, *worker.Job[int]) error { return nil })
	parent.Handle(env.Worker, func(ctx context.Context, job *worker.Job[int]) error {
		if _, err := progress.IDs[int](job, "seen").Missing(ctx, []int{1}); err != nil {
			return err
		}
		_, err := iteration.FanOut(ctx, job, "children", iteration.Slice([]int{1, 2}), func(_ context.Context, n int) (worker.Child, error) {
			return child.Child(n), nil
		})
		return err
	})
	id, err := parent.Enqueue(t.Context(), env.Client, 0)
	if err != nil {
		t.Fatal(err)
	}
	env.Drain()
	if status, err := env.Client.Status(t.Context(), id); err != nil || status.State != worker.Completed || firstOfEachRead.Hits() < 4 {
		t.Errorf("got %+v, %v after %d failed reads", status, err, firstOfEachRead.Hits())
	}
}

func TestSlowRedisDoesNotGetACommitForEveryUnit(t *testing.T) {
	const units = 100
	rdb := redistest.Mini(t)
	var commits atomic.Int64
	redistest.Fail(rdb, redistest.Always, func(cmd redis.Cmder) bool {
		if redistest.Containing("cursor:units")(cmd) {
			commits.Add(1)
			time.Sleep(150 * time.Millisecond)
		}
		return false
	})
	client, err := worker.NewClient(rdb)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	w, kind := worker.New(client, worker.Config{}), worker.Define[int]("slow")
	kind.Handle(w, func(ctx context.Context, job *worker.Job[int]) error {
		defer stop()
		_, err := iteration.Each(ctx, job, "units", iteration.Range(1, units), func(context.Context, int64) error {
			if commits.Load() < 5 { // until the committer has fallen behind
				time.Sleep(20 * time.Millisecond)
			}
			return nil
		})
		return err
	})
	if _, err := kind.Enqueue(ctx, client, 0); err != nil {
		t.Fatal(err)
	}
	if err := w.Run(ctx); err != nil || commits.Load() > 15 {
		t.Errorf("%d commits for %d units, and the error %v", commits.Load(), units, err)
	}
}
