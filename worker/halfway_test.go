package worker_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

// spoilTag makes any script fail at the point where it files a job under the tag "spoilt", until it is mended.
func spoilTag(t *testing.T, c *worker.Client) (mend func()) {
	const key = "{baton:0}:tag:spoilt"
	rdb := bridge.Store(c).Redis
	must.OK(t, rdb.Set(t.Context(), key, "not a sorted set", 0).Err())
	return func() { must.OK(t, rdb.Del(t.Context(), key).Err()) }
}

func onRealRedis(t *testing.T) *testutil.Env {
	return testutil.New(t, testutil.WithRedis(redistest.Real(t).Client(t)), testutil.WithConfig(worker.Config{Logger: quiet}))
}

func showsWrongType(w *worker.Worker) func() bool {
	return func() bool { return strings.Contains(fmt.Sprint(w.Healthy()), "WRONGTYPE") }
}

func TestAScriptThatFailsHalfwayStrandsNoJobAndShowsItsCause(t *testing.T) {
	t.Parallel()
	rdb := redistest.Real(t).Client(t)
	c, log := clientOf(t, rdb), new(logBuffer)
	rated, plain := worker.Define[task]("rated", worker.RatePer(100, time.Minute)), worker.Define[task]("plain", worker.LimitPer(50))
	const window = "{baton:0}:starts:rate\trated\t"
	must.OK(t, rdb.Set(t.Context(), window, "not a sorted set", 0).Err())
	ids := append(enqueueMany(t, c, plain, tasks(100)), enqueueMany(t, c, rated, tasks(3))...)
	w := worker.New(c, worker.Config{Logger: log.logger(), Lease: 2 * time.Second, Concurrency: 100})
	rated.Handle(w, succeed)
	plain.Handle(w, succeed)
	launch(t, w)
	must.Eventually(t, "the worker is unhealthy", showsWrongType(w))
	if !strings.Contains(log.String(), "WRONGTYPE") {
		t.Errorf("logged %q", log)
	}

	must.OK(t, rdb.Del(t.Context(), window).Err())
	for _, id := range ids {
		reach(t, c, id, worker.Completed)
	}
	must.Eventually(t, "the worker is healthy", func() bool { return w.Healthy() == nil })
}

func TestAWorkerWhoseRelayKeepsFailingIsNotHealthy(t *testing.T) {
	t.Parallel()
	rdb := redistest.Real(t).Client(t)
	fault := redistest.Fail(rdb, redistest.Always, redistest.Containing("spawn\""))
	c, kind := clientOf(t, rdb), worker.Define[task]("task")
	w := worker.New(c, worker.Config{Logger: quiet, Lease: 2 * time.Second})
	kind.Handle(w, fanOut(kind, 0, worker.Tags("relayed")))
	launch(t, w)
	id := enqueue(t, c, kind, task{N: 1})
	must.Eventually(t, "the worker is unhealthy", func() bool { return errors.Is(w.Healthy(), redistest.ErrInjected) })
	fault.Clear()
	reach(t, c, id, worker.Completed)
	must.Eventually(t, "the worker is healthy", func() bool { return w.Healthy() == nil })
}

func TestAWorkerThatCannotDeliverToAnotherPartitionIsNotHealthy(t *testing.T) {
	t.Parallel()
	rdb := redistest.Real(t).Client(t)
	redistest.Fail(rdb, redistest.Always, redistest.Containing("spawn\""))
	c := clientOf(t, rdb, worker.Partitions(12))
	parent, child := worker.Define[task]("parent", worker.LimitPer(5)), worker.Define[task]("child", worker.LimitPer(5))
	w := worker.New(c, worker.Config{Logger: quiet, Lease: 2 * time.Second})
	parent.Handle(w, fanOut(child, 0))
	child.Handle(w, succeed)
	launch(t, w)
	if a, b := enqueue(t, c, child, task{}), enqueue(t, c, parent, task{N: 1}); a[22:] == b[22:] {
		t.Fatal("the kinds share a partition")
	}
	must.Eventually(t, "the worker is unhealthy", func() bool { return errors.Is(w.Healthy(), redistest.ErrInjected) })
}

func TestAFailedEnqueueDoesNotKeepItsIdempotencyKey(t *testing.T) {
	env, kind := onRealRedis(t), worker.Define[task]("task")
	var ran []int
	record(env, kind, &ran)
	options := []worker.EnqueueOption{worker.Tags("spoilt"), worker.IdempotencyKey("order", time.Minute)}
	mend := spoilTag(t, env.Client)
	if _, err := kind.Enqueue(t.Context(), env.Client, task{}, options...); err == nil {
		t.Fatal("the enqueue did not fail")
	}
	mend()
	enqueue(t, env.Client, kind, task{}, options...)
	if env.Drain(); len(ran) != 1 {
		t.Errorf("it ran %d times", len(ran))
	}
}

func TestAFailedAdmissionFromAnOutboxLosesNoJob(t *testing.T) {
	env, kind := onRealRedis(t), worker.Define[task]("task", worker.LimitPer(2))
	var ran []int
	record(env, kind, &ran)
	var specs []job.Spec
	s := bridge.Store(env.Client)
	outbox := bridge.WithEnqueuer(env.Client, func(_ context.Context, offered []job.Spec) ([]queue.Enqueued, error) {
		s.PlaceInOutbox(&offered[0])
		specs = append(specs, offered[0])
		return []queue.Enqueued{{ID: offered[0].ID}}, nil
	})
	for range 5 {
		enqueue(t, outbox, kind, task{})
	}
	enqueue(t, outbox, kind, task{}, worker.Tags("spoilt"))
	mend := spoilTag(t, env.Client)
	if _, err := s.Partitions[0].Admit(t.Context(), 0, specs); err == nil {
		t.Fatal("the admission did not fail")
	}
	mend()
	_, err := s.Partitions[0].Admit(t.Context(), 0, specs)
	must.OK(t, err)
	if env.Drain(); len(ran) != 6 {
		t.Errorf("%d of 6 ran", len(ran))
	}
}

func TestAFailedDeliveryStrandsNoLimitedChild(t *testing.T) {
	c := clientOf(t, redistest.Real(t).Client(t))
	parent, child := worker.Define[task]("parent"), worker.Define[task]("child", worker.LimitPer(2))
	var runs atomic.Int32
	w := worker.New(c, worker.Config{Logger: quiet, Lease: 2 * time.Second})
	parent.Handle(w, func(ctx context.Context, job *taskJob) error {
		tags := iteration.Slice([]string{"a", "b", "c", "d", "e", "spoilt"})
		_, err := iteration.FanOut(ctx, job, "children", tags, func(_ context.Context, tag string) (worker.Child, error) {
			return child.Child(task{}, worker.Tags(tag)), nil
		})
		return err
	})
	child.Handle(w, func(context.Context, *taskJob) error { runs.Add(1); return nil })
	mend := spoilTag(t, c)
	launch(t, w)
	id := enqueue(t, c, parent, task{})
	must.Eventually(t, "the worker is unhealthy", showsWrongType(w))
	mend()
	if reach(t, c, id, worker.Completed); runs.Load() != 6 {
		t.Errorf("%d of 6 ran", runs.Load())
	}
}

func TestAFailedExchangeDoesNotForgetACancel(t *testing.T) {
	c, log := clientOf(t, redistest.Real(t).Client(t)), new(logBuffer)
	kind := worker.Define[task]("task", worker.Finally(worker.Define[worker.Ended[task]]("finaliser")))
	var runs atomic.Int32
	began := make(chan struct{})
	w := worker.New(c, worker.Config{Logger: log.logger(), Lease: 2 * time.Second})
	kind.Handle(w, func(ctx context.Context, job *taskJob) error {
		if runs.Add(1) > 1 {
			return nil
		}
		close(began)
		return untilStopped(ctx, job)
	})
	launch(t, w)
	id := enqueue(t, c, kind, task{}, worker.Tags("spoilt")) // its finaliser gets the tag too
	receive(t, began)
	mend := spoilTag(t, c)
	must.OK(t, c.Cancel(t.Context(), id))
	must.Eventually(t, "an exchange fails", func() bool { return strings.Contains(log.String(), "WRONGTYPE") })
	mend()
	if reach(t, c, id, worker.Cancelled); runs.Load() != 1 {
		t.Errorf("it ran %d times", runs.Load())
	}
}

func TestACommitThatFailsHalfwayLeavesNoChildBehind(t *testing.T) {
	rdb := redistest.Real(t).Client(t)
	c, parent := clientOf(t, rdb), worker.Define[task]("parent")
	kinds := []*worker.Kind[task]{worker.Define[task]("sound"), worker.Define[task]("spoilt", worker.Queue("spoilt"))}
	mend := spoilKey(t, rdb, "index:ready\tspoilt\tspoilt")
	var runs atomic.Int32
	w := worker.New(c, worker.Config{Logger: quiet, Lease: 2 * time.Second})
	parent.Handle(w, func(ctx context.Context, job *taskJob) error {
		_, err := iteration.FanOut(ctx, job, "children", iteration.Range(0, 5), func(_ context.Context, i int64) (worker.Child, error) {
			return kinds[i/5].Child(task{}), nil
		})
		return err
	})
	for _, kind := range kinds {
		kind.Handle(w, func(context.Context, *taskJob) error { runs.Add(1); return nil })
	}
	launch(t, w)
	id := enqueue(t, c, parent, task{})
	must.Eventually(t, "the worker is unhealthy", showsWrongType(w))
	if jobs := rdb.HLen(t.Context(), "{baton:0}:jobs").Val(); jobs != 1 || runs.Load() != 0 {
		t.Errorf("%d jobs are stored, and %d children ran", jobs, runs.Load())
	}
	mend()
	if reach(t, c, id, worker.Completed); runs.Load() != 6 {
		t.Errorf("%d of 6 ran", runs.Load())
	}
	must.Eventually(t, "the worker is healthy", func() bool { return w.Healthy() == nil })
}
