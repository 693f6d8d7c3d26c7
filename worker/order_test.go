package worker_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestQueueGoesByPriorityThenArrivalAcrossKinds(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		c, random := clientOf(t, rdb), rand.New(rand.NewPCG(1, 2))
		s := bridge.Store(c)
		var kinds []*job.Kind
		for i := range 30 {
			kinds = append(kinds, &job.Kind{Lane: job.Lane{Kind: fmt.Sprint("kind", i), Queue: "q"}})
		}
		type entry struct {
			id       string
			priority int
		}
		var want []entry
		for range 200 {
			kind, priority := kinds[random.IntN(1+random.IntN(30))].Kind, []int{-99, 0, 0, 0, 99}[random.IntN(5)]
			s.Advance(time.Millisecond)
			id := enqueue(t, c, worker.Define[task](kind, worker.Queue("q")), task{}, worker.Priority(priority))
			if kind != "kind0" {
				want = append(want, entry{id, priority})
			}
		}
		slices.SortStableFunc(want, func(a, b entry) int { return b.priority - a.priority })

		stream := s.Partitions[0].NewStream("w", time.Minute, kinds[1:])
		for len(want) > 0 {
			n := 1 + random.IntN(40)
			answer, err := stream.Exchange(t.Context(), &queue.Request{Want: n, Plan: []queue.Turn{{Queue: "q", Quota: n}}})
			must.OK(t, err)
			if len(answer.Jobs) != min(n, len(want)) {
				t.Fatalf("asked for %d of %d and got %d", n, len(want), len(answer.Jobs))
			}
			for _, job := range answer.Jobs {
				if job.ID != want[0].id {
					t.Fatalf("got %s of priority %d, want %+v", job.ID, job.Priority, want[0])
				}
				want = want[1:]
			}
		}
	})
}

func fillQueues(t *testing.T, env *testutil.Env, n int) (order []string) {
	kind := worker.Define[task]("task")
	kind.Handle(env.Worker, func(_ context.Context, job *taskJob) error { order = append(order, job.Queue); return nil })
	for _, queue := range []string{"light", "heavy", "unserved"} {
		enqueueMany(t, env.Client, kind, tasks(n), worker.Queue(queue))
	}
	env.Drain()
	return order
}

func TestStrictQueuesDrainTheHeavierFirst(t *testing.T) {
	stepwise(t, worker.Config{Queues: map[string]int{"heavy": 2, "light": 1}, StrictQueues: true}, func(t *testing.T, env *testutil.Env) {
		if order := fillQueues(t, env, 10); len(order) != 20 || !slices.IsSorted(order) {
			t.Fatalf("order %v", order)
		}
	})
}

func TestWeightedQueuesShareTheStarts(t *testing.T) {
	env := testutil.New(t, testutil.WithRedis(redistest.Real(t).Client(t)), testutil.WithConfig(worker.Config{Queues: map[string]int{"heavy": 3, "light": 1}}))
	light := len(slices.DeleteFunc(fillQueues(t, env, 600)[:600], func(queue string) bool { return queue != "light" }))
	if light < 90 || light > 210 { // over five standard deviations
		t.Fatalf("the light queue had %d of 600 starts, want about 150", light)
	}
}

func TestInterruptedJobGoesToTheFront(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		var order []int
		kind := worker.Define[task]("task")
		kind.Handle(env.Worker, func(ctx context.Context, job *taskJob) error {
			order = append(order, job.Args.N)
			return job.Boundary(ctx)
		})
		enqueueMany(t, env.Client, kind, tasks(3))
		env.Interrupt(testutil.AfterUnit(1))
		if env.Drain(); !slices.Equal(order, []int{1, 1, 2, 3}) {
			t.Fatalf("order %v", order)
		}
	})
}

func TestScheduledJobsCanBeMovedPausedAndRunNow(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		var order []int
		kind := worker.Define[task]("task")
		record(env, kind, &order)
		ids := enqueueMany(t, env.Client, kind, tasks(3), worker.After(time.Hour))
		must.OK(t, env.Client.Reschedule(t.Context(), ids[0], time.Now().Add(3*time.Hour)))
		must.OK(t, env.Client.Reschedule(t.Context(), ids[2], time.Now().Add(-time.Hour)))
		must.OK(t, env.Client.Pause(t.Context(), ids[1]))
		must.OK(t, env.Client.Resume(t.Context(), ids[1]))
		for _, want := range [][]int{{3}, {3, 2}, {3, 2}, {3, 2, 1}} {
			if env.Drain(); !slices.Equal(order, want) {
				t.Fatalf("ran %v, want %v", order, want)
			}
			env.Advance(time.Hour + time.Second)
		}
	})
}

func TestManyDueJobsArePromotedInSlices(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		c := clientOf(t, rdb)
		enqueueMany(t, c, worker.Define[task]("task"), tasks(400), worker.After(time.Hour))
		bridge.Store(c).Advance(time.Hour + time.Second)
		stream := bridge.Store(c).Partitions[0].NewStream("w", time.Minute, nil)
		for _, more := range []bool{true, true, false} {
			answer, err := stream.Exchange(t.Context(), &queue.Request{})
			if must.OK(t, err); (answer.NextDue == 0) != more {
				t.Fatalf("next due in %v", answer.NextDue)
			}
		}
	})
}

func TestRescheduleRefusesATimeThatCannotBeStored(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		id := enqueue(t, env.Client, worker.Define[task]("task"), task{}, worker.After(time.Hour))
		err := env.Client.Reschedule(t.Context(), id, time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC))
		wantStates(t, env, []string{id}, worker.Scheduled)
		wantError(t, err, "more than a lifetime ahead")
	})
}
