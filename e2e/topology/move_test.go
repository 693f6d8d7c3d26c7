package topology

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/worker"
)

func count(t *testing.T, c *worker.Client, states ...worker.State) (n int) {
	t.Helper()
	for _, state := range states {
		page, err := admin.New(c).Jobs(t.Context(), admin.Filter{State: state}, "", 1000)
		must.OK(t, err)
		n += len(page.Jobs)
	}
	return n
}

// The numbers are those of the steps in docs/redis.md.
func TestMovingToAClusterByDrainingLosesNoJob(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	old, cluster := connect(t, redistest.Real(t).URL()), connect(t, redistest.RealCluster(t, false).URL())
	free := worker.Define[task]("free", worker.MaxAttempts(1))
	limited := worker.Define[task]("limited", worker.Queue("payroll"), worker.LimitPer(1))
	var mended atomic.Bool
	var inLimit atomic.Int64
	var runs sync.Map
	handle := func(_ context.Context, job *taskJob) error {
		if job.Args.Key == "broken" && !mended.Load() {
			return errors.New("broken")
		}
		if job.Kind == limited.Name() {
			defer inLimit.Add(-1)
			if inLimit.Add(1) > 1 {
				t.Error("the limit was broken")
			}
			time.Sleep(5 * time.Millisecond)
		}
		if _, again := runs.LoadOrStore(job.Args.N, true); again {
			t.Errorf("job %d ran twice", job.Args.N)
		}
		return nil
	}
	handlers := func(w *worker.Worker) { free.Handle(w, handle); limited.Handle(w, handle) }
	total := 0
	next := func(key string) task { total++; return task{total, key} }
	produce := func(c *worker.Client) {
		for range 50 {
			enqueue(t, c, free, next(""))
			enqueue(t, c, limited, next(""))
		}
	}

	produce(old)
	enqueue(t, old, limited, next(""), worker.After(time.Second))
	distant := enqueue(t, old, free, next(""), worker.After(365*24*time.Hour))
	must.OK(t, old.Pause(ctx, enqueue(t, old, free, next(""))))
	dead := enqueue(t, old, free, next("broken"))
	_, stopOld := start(t, old, handlers)
	reach(t, old, dead, worker.Dead)

	must.OK(t, cluster.PauseQueue(ctx, "payroll")) // 1
	start(t, cluster, handlers)                    // 2
	produce(cluster)                               // 3

	mended.Store(true) // 4
	_, err := admin.New(old).ActOnAll(ctx, admin.Resume, admin.Filter{State: worker.Paused})
	must.OK(t, err)
	_, err = admin.New(old).ActOnAll(ctx, admin.Retry, admin.Filter{State: worker.Dead})
	must.OK(t, err)
	job, err := admin.New(old).Job(ctx, distant)
	must.OK(t, err)
	moved, err := cluster.Enqueue(ctx, job.Kind, job.Args, worker.At(job.Due), worker.Queue(job.Queue), worker.IdempotencyKey(job.ID, time.Hour))
	must.OK(t, err)
	must.OK(t, old.Delete(ctx, job.ID))

	live := []worker.State{
		worker.Scheduled, worker.Retrying, worker.Blocked, worker.Throttled, worker.Ready, worker.Running, worker.Waiting, worker.Paused, worker.Dead,
	}
	must.Eventually(t, "the old server is empty", func() bool { return count(t, old, live...)+count(t, old, live...) == 0 }) // 5
	stopOld()
	must.OK(t, cluster.ResumeQueue(ctx, "payroll")) // 6

	if status, err := cluster.Status(ctx, moved); err != nil || !status.Due.Equal(job.Due) {
		t.Errorf("the distant job is %+v, %v", status, err)
	}
	must.OK(t, cluster.Reschedule(ctx, moved, time.Now()))
	must.Eventually(t, "every job has run", func() bool {
		ran := 0
		runs.Range(func(_, _ any) bool { ran++; return true })
		return ran == total
	})
}
