package worker_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

func within(w *loopWatch, holds func() bool) (held bool) {
	for end := time.Now().Add(patience); !held && time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		w.with(func() { held = holds() })
	}
	return held
}

func realClient(t *testing.T, options ...worker.ClientOption) *worker.Client {
	return clientOf(t, redistest.Real(t).Client(t), options...)
}

func TestJobFarBehindAHeavyTenantGetsASlot(t *testing.T) {
	t.Parallel()
	for _, weight := range []int{20, 100} {
		c, kind, w := realClient(t), worker.Define[task]("task", byCompany), watchLoops(t)
		start(t, c, worker.Config{Concurrency: 2, LeastRun: leastRun}, kind, w.handle)
		enqueueMany(t, c, kind, loopsOf("a", 400), worker.Weight(weight))
		w.await("full", func() bool { return w.running["a"] == 2 })
		enqueueMany(t, c, kind, tasksOf("b", 14))
		within(w, func() bool { return w.short == 14 })
		time.Sleep(time.Second)
		enqueue(t, c, kind, task{Company: "b"})
		if !within(w, func() bool { return w.short == 15 }) {
			w.with(func() { t.Errorf("weight %d: %d of b's 15 jobs ran, and it holds no slot", weight, w.short) })
		}
	}
}

func TestUrgentJobOfAnyQueueDisplacesALoop(t *testing.T) {
	for _, queue := range []string{"alerts", "urgent"} {
		t.Run(queue, func(t *testing.T) {
			t.Parallel()
			c, w := realClient(t), watchLoops(t)
			loop, urgent := worker.Define[task]("loop", worker.GivesWay()), worker.Define[task]("urgent", worker.Queue(queue), worker.Priority(5))
			one := worker.New(c, worker.Config{Concurrency: 2, LeastRun: leastRun, Logger: quiet})
			loop.Handle(one, w.handle)
			urgent.Handle(one, w.handle)
			launch(t, one)
			enqueueMany(t, c, loop, loopsOf("a", 20))
			w.await("full", func() bool { return w.running["a"] == 2 })
			enqueue(t, c, urgent, task{})
			if !within(w, func() bool { return w.short == 1 }) {
				t.Error("the urgent job never started")
			}
		})
	}
}

func TestDisplacedLoopResumesDespiteItsRate(t *testing.T) {
	t.Parallel()
	c, kind, w := realClient(t), worker.Define[task]("task", byCompany, worker.RatePer(1, time.Hour, "company")), watchLoops(t)
	start(t, c, worker.Config{Concurrency: 1, LeastRun: leastRun}, kind, w.handle)
	id := enqueue(t, c, kind, loopsOf("a", 1)[0])
	reach(t, c, id, worker.Running)
	enqueue(t, c, kind, task{Company: "b"})
	if !within(w, func() bool { return w.resumes == 1 }) {
		t.Errorf("the fleet is idle, and the loop is %s", must.Get(c.Status(t.Context(), id)).State)
	}
}

func TestRotationResumesDisplacedLoopsAndReachesALateTenant(t *testing.T) {
	t.Parallel()
	c, kind, w := realClient(t), worker.Define[task]("task", byCompany), watchLoops(t)
	enqueueMany(t, c, kind, slices.Concat(loopsOf("a", 50), loopsOf("b", 50)))
	start(t, c, worker.Config{Concurrency: 1, LeastRun: leastRun}, kind, w.handle)
	w.await("two loops have begun", func() bool { return len(w.next) == 2 })
	enqueue(t, c, kind, task{Company: "c"})
	w.await("the late tenant has run, and the others rotate", func() bool { return w.short == 1 && w.resumes >= 4 })
	w.with(func() {
		if len(w.next) > 2 {
			t.Errorf("%d loops were begun, and none had finished", len(w.next))
		}
	})
}

func TestTenantWithinItsShareKeepsItsSlot(t *testing.T) {
	t.Parallel()
	c, kind, w := realClient(t), worker.Define[task]("task", byCompany), watchLoops(t)
	config := worker.Config{Concurrency: 1, LeastRun: leastRun}
	for _, name := range []string{"p", "q", "r", "s"} {
		start(t, c, config, kind, w.handle)
		enqueue(t, c, kind, loopsOf(name, 1)[0])
		w.await("running", func() bool { return w.running[name] == 1 })
	}
	config.Concurrency = 12
	start(t, c, config, kind, w.handle)
	enqueueMany(t, c, kind, loopsOf("a", 12))
	w.await("full", func() bool { return w.running["a"] == 12 })
	time.Sleep(3 * time.Second)
	for _, name := range []string{"x", "y", "z"} {
		enqueue(t, c, kind, loopsOf(name, 1)[0])
		w.await("running", func() bool { return w.running[name] == 1 })
		time.Sleep(2100 * time.Millisecond)
	}
	w.with(func() {
		if w.resumes > 0 {
			t.Errorf("3 waiters: %d more displacements, of tenants with one slot of 16; running %v", w.resumes, w.running)
		}
	})
}

func TestLoopWithNoBoundaryInSightDoesNotHoldTheWaiter(t *testing.T) {
	t.Parallel()
	c, kind, w := realClient(t), worker.Define[task]("task", byCompany), watchLoops(t)
	release := make(chan struct{})
	defer close(release)
	start(t, c, worker.Config{Concurrency: 3, LeastRun: leastRun}, kind, func(ctx context.Context, j *taskJob) error {
		if j.Args.Text != "paced" {
			return w.handle(ctx, j)
		}
		_, err := iteration.Each(ctx, j, "loop", iteration.Range(0, 100), func(_ context.Context, n int64) error {
			if n > 0 {
				<-release
			}
			return nil
		})
		return err
	})
	reach(t, c, enqueue(t, c, kind, task{Company: "a", Text: "paced"}), worker.Running)
	enqueueMany(t, c, kind, loopsOf("a", 2))
	w.await("full", func() bool { return w.running["a"] == 2 })
	enqueue(t, c, kind, task{Company: "b"})
	if !within(w, func() bool { return w.short == 1 }) {
		t.Error("b never started, though two loops pass a boundary every 2 ms")
	}
}
