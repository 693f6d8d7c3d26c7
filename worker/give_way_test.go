package worker_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

const leastRun = 300 * time.Millisecond

// A loopWatch handles jobs that loop for ever if their text says so, and notes what they do.
type loopWatch struct {
	t *testing.T

	mu      sync.Mutex
	running map[string]int   // loops, by company
	next    map[string]int64 // unit, by job
	resumes int
	short   int // jobs that have run

	shortOrder starts
}

func watchLoops(t *testing.T) *loopWatch {
	return &loopWatch{t: t, running: map[string]int{}, next: map[string]int64{}}
}

func (w *loopWatch) with(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *loopWatch) handle(ctx context.Context, job *taskJob) error {
	if job.Args.Text != "long" {
		w.with(func() {
			w.short++
			w.shortOrder = append(w.shortOrder, job.Args)
		})
		return nil
	}
	if job.Attempt > 1 {
		w.t.Errorf("job %s has spent an attempt", job.ID)
	}
	w.with(func() {
		w.running[job.Args.Company]++
		if job.Resumed {
			w.resumes++
		}
	})
	defer w.with(func() { w.running[job.Args.Company]-- })
	_, err := iteration.Each(ctx, job, "loop", iteration.Range(0, int64(1e9)), func(_ context.Context, n int64) error {
		w.with(func() {
			if n != w.next[job.ID] {
				w.t.Errorf("job %s ran unit %d, and its next was %d", job.ID, n, w.next[job.ID])
			}
			w.next[job.ID] = n + 1
		})
		time.Sleep(2 * time.Millisecond)
		return nil
	})
	return err
}

func (w *loopWatch) await(what string, holds func() bool) {
	w.t.Helper()
	must.Eventually(w.t, what, func() (held bool) {
		w.with(func() { held = holds() })
		return held
	})
}

// settled waits for several looks by the workers, and checks that they changed nothing.
func (w *loopWatch) settled(what string, holds func() bool) {
	w.t.Helper()
	w.await(what, holds)
	for range 150 {
		time.Sleep(10 * time.Millisecond)
		w.with(func() {
			if !holds() {
				w.t.Fatalf("no longer %s: running %v, %d resumes, %d short jobs", what, w.running, w.resumes, w.short)
			}
		})
	}
}

func loopsOf(company string, n int) []task {
	list := tasksOf(company, n)
	for i := range list {
		list[i].Text = "long"
	}
	return list
}

func TestLoopsGiveWayUntilTenantsHaveTheirSharesOfTheFleet(t *testing.T) {
	t.Parallel()
	c, kind, w := clientOf(t, redistest.Real(t).Client(t)), worker.Define[task]("task", byCompany), watchLoops(t)
	for range 6 {
		start(t, c, worker.Config{Concurrency: 1, LeastRun: leastRun}, kind, w.handle)
	}
	enqueueMany(t, c, kind, loopsOf("a", 20))
	w.settled("one tenant has the fleet", func() bool { return w.running["a"] == 6 && w.resumes == 0 })
	enqueueMany(t, c, kind, loopsOf("b", 20), worker.Weight(2))
	w.settled("the slots are shared", func() bool { return w.running["a"] == 2 && w.running["b"] == 4 && w.resumes == 0 })
}

func TestOneWaiterDisplacesOneLoopInAnyPartition(t *testing.T) {
	t.Parallel()
	c := clientOf(t, redistest.Real(t).Client(t), worker.Partitions(12))
	kind, w := worker.Define[task]("task", byCompany), watchLoops(t)
	for range 2 {
		start(t, c, worker.Config{Concurrency: 2, LeastRun: leastRun}, kind, w.handle)
	}
	enqueueMany(t, c, kind, loopsOf("a", 4))
	w.await("the slots are full", func() bool { return w.running["a"] == 4 })
	enqueue(t, c, kind, task{Company: "b"})
	w.settled("one loop has given way and is back", func() bool { return w.short == 1 && w.resumes == 1 && w.running["a"] == 4 })
}

func TestSlotThatWasTakenBackServesItsTenantsShortJobs(t *testing.T) {
	t.Parallel()
	c, kind, w := clientOf(t, redistest.Real(t).Client(t)), worker.Define[task]("task", byCompany), watchLoops(t)
	start(t, c, worker.Config{Concurrency: 1, LeastRun: time.Second}, kind, w.handle)
	enqueueMany(t, c, kind, loopsOf("a", 1000))
	w.await("the slot is full", func() bool { return w.running["a"] == 1 })
	enqueueMany(t, c, kind, tasksOf("b", 600))
	w.await("the short jobs have run", func() bool { return w.short == 600 })
	w.with(func() {
		w.shortOrder.wantOwnOrder(t)
		if len(w.next) > 1 {
			t.Errorf("%d loops were begun, and the first had not finished", len(w.next))
		}
	})
}

func TestLoopGivesWayOnlyWhereThatHelpsAndRepeatsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		loop, waiter []worker.KindOption
		byHand       bool
		unhandled    bool
		givesWay     bool
	}{
		"to a higher priority":       {loop: []worker.KindOption{worker.GivesWay()}, waiter: []worker.KindOption{worker.Priority(1)}, givesWay: true},
		"to another queue":           {loop: []worker.KindOption{byCompany}, waiter: []worker.KindOption{worker.Queue("other")}, givesWay: true},
		"not unasked":                {waiter: []worker.KindOption{worker.Priority(1)}},
		"not to its equal":           {loop: []worker.KindOption{worker.GivesWay()}},
		"not to a lower priority":    {loop: []worker.KindOption{byCompany}, waiter: []worker.KindOption{byCompany, worker.Priority(-1)}},
		"not to an unknown kind":     {loop: []worker.KindOption{byCompany}, waiter: []worker.KindOption{byCompany}, unhandled: true},
		"not to a job past its rate": {loop: []worker.KindOption{byCompany}, waiter: []worker.KindOption{byCompany, worker.RatePer(1, time.Hour)}},
		"not if it would start over": {loop: []worker.KindOption{byCompany}, waiter: []worker.KindOption{byCompany}, byHand: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, w := clientOf(t, redistest.Real(t).Client(t)), watchLoops(t)
			loop, waiter := worker.Define[task]("loop", c.loop...), worker.Define[task]("waiter", c.waiter...)
			one := worker.New(client, worker.Config{Concurrency: 1, LeastRun: leastRun, Logger: quiet})
			if c.byHand {
				loop.Handle(one, untilStopped)
			} else {
				loop.Handle(one, w.handle)
			}
			earlier := 0
			if !c.unhandled {
				waiter.Handle(one, w.handle)
				enqueue(t, client, waiter, task{Company: "b"})
				earlier = 1
			}
			launch(t, one)
			w.await("the first job has run", func() bool { return w.short == earlier })
			id := enqueue(t, client, loop, loopsOf("a", 1)[0])
			reach(t, client, id, worker.Running)
			enqueue(t, client, waiter, task{Company: "b"})
			if c.givesWay {
				w.settled("it has given way once", func() bool { return w.short == 2 && w.resumes == 1 })
			} else {
				w.settled("it keeps its slot", func() bool { return w.short == earlier && w.resumes == 0 })
			}
			if status := must.Get(client.Status(t.Context(), id)); status.Interruptions+status.Errors > 0 {
				t.Errorf("the loop's status is %+v", status)
			}
		})
	}
}

func TestLoopThatIsSlowToResumeRunsLonger(t *testing.T) {
	t.Parallel()
	const setUp = 300 * time.Millisecond
	c, kind, w := clientOf(t, redistest.Real(t).Client(t)), worker.Define[task]("task", byCompany), watchLoops(t)
	began := time.Now()
	start(t, c, worker.Config{Concurrency: 1, LeastRun: time.Millisecond}, kind, func(ctx context.Context, job *taskJob) error {
		if job.Args.Text == "long" {
			time.Sleep(setUp)
		} else if waited := time.Since(began); waited < 5*setUp {
			t.Errorf("the loop gave way after %v", waited)
		}
		return w.handle(ctx, job)
	})
	reach(t, c, enqueue(t, c, kind, loopsOf("a", 1)[0]), worker.Running)
	enqueue(t, c, kind, task{Company: "b"})
	w.await("the loop has given way", func() bool { return w.short == 1 })
}
