package topology

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// limitedClient fails the test if it sends a request of more than 3,000 arguments, as each client of redistest does.
func limitedClient(t *testing.T) *worker.Client {
	t.Parallel()
	return must.Get(worker.NewClient(redistest.Real(t).Client(t)))
}

func TestTenThousandJobsAtOnceFitTheLimitOnArguments(t *testing.T) {
	const jobs = 10_000
	c, ctx, kind := limitedClient(t), t.Context(), worker.Define[task]("many")
	must.Get(kind.EnqueueMany(ctx, c, make([]task, jobs/2), worker.Tags("bulk")))
	var enqueues sync.WaitGroup
	for range jobs / 2 {
		enqueues.Go(func() { must.Get(kind.Enqueue(ctx, c, task{})) })
	}
	enqueues.Wait()

	var running atomic.Int64
	w := newWorker(c, worker.Config{Concurrency: jobs})
	kind.Handle(w, func(ctx context.Context, _ *taskJob) error {
		running.Add(1)
		defer running.Add(-1)
		<-ctx.Done()
		return ctx.Err()
	})
	launch(t, w)
	must.Eventually(t, "all run", func() bool { return running.Load() == jobs })

	a := admin.New(c)
	must.Get(a.Jobs(ctx, admin.Filter{State: worker.Running, Tag: "bulk"}, "", 100))
	must.Get(a.Check(ctx))
	must.Get(a.ActOnAll(ctx, admin.Cancel, admin.Filter{State: worker.Running}))
	must.Eventually(t, "all have stopped", func() bool { return running.Load() == 0 })
}

func TestHeavyCommitsFitTheLimitOnArguments(t *testing.T) {
	const n = 7000
	c, ctx := limitedClient(t), t.Context()
	numbers, texts := make([]int64, n), make([]string, n)
	for i := range n {
		numbers[i], texts[i] = int64(i)*1000, "\xff\x00"+strconv.Itoa(i)
	}
	parent, child := worker.Define[task]("parent"), worker.Define[task]("child")
	w := newWorker(c, worker.Config{Concurrency: 500})
	child.Handle(w, succeed)
	parent.Handle(w, func(ctx context.Context, job *taskJob) error {
		byNumber, byText := progress.IDs[int64](job, "numbers"), progress.IDs[string](job, "texts")
		err := iteration.Do(ctx, job, "record", func(ctx context.Context) error {
			byNumber.Add(ctx, numbers...)
			byText.Add(ctx, texts...)
			return nil
		})
		if err != nil {
			return err
		}
		_, err = iteration.Each(ctx, job, "reject", iteration.Range(1, n), func(context.Context, int64) error {
			return iteration.Reject(errors.New("no"))
		})
		if err != nil {
			return err
		}
		joined, err := iteration.FanOut(ctx, job, "children", iteration.Range(1, n), func(_ context.Context, i int64) (worker.Child, error) {
			return child.Child(task{N: int(i)}), nil
		})
		if err != nil {
			return err
		}
		// The join has ended the first run, so these come from Redis.
		missingNumbers, missingTexts := must.Get(byNumber.Missing(ctx, numbers)), must.Get(byText.Missing(ctx, texts))
		if joined.Completed != n || len(missingNumbers)+len(missingTexts) > 0 {
			t.Errorf("%+v, with %d numbers and %d texts missing", joined, len(missingNumbers), len(missingTexts))
		}
		return nil
	})
	launch(t, w)
	id := must.Get(parent.Enqueue(ctx, c, task{}))
	complete(t, c, id)
	if last := must.Get(progress.Errors(ctx, c, id, "reject", n-1, 10)); len(last) != 1 {
		t.Errorf("the last row errors are %v", last)
	}
}

func TestManyKindsAndQueuesFitTheLimitOnArguments(t *testing.T) {
	const kinds, queues = 1600, 200
	c, ctx := limitedClient(t), t.Context()
	config := worker.Config{Queues: map[string]int{}}
	for i := range queues {
		config.Queues[fmt.Sprint("queue", i)] = 1
	}
	w := newWorker(c, config)
	var ran atomic.Int64
	for i := range kinds {
		kind := worker.Define[task](fmt.Sprint("kind", i), worker.Queue(fmt.Sprint("queue", i%queues)))
		kind.Handle(w, func(context.Context, *taskJob) error {
			ran.Add(1)
			return nil
		})
		must.Get(kind.Enqueue(ctx, c, task{}))
	}
	launch(t, w)
	a := admin.New(c)
	must.Eventually(t, "all have run", func() bool { return ran.Load() == kinds })
	must.Get(a.Totals(ctx, time.Hour))
	must.Get(a.Series(ctx, admin.Lane{Kind: "kind0"}, time.Hour, time.Minute))
	must.Get(a.Check(ctx))
}
