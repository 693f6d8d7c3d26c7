package recurring

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/tasks"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type company struct {
	Name string `json:"name,omitzero"`
}

var (
	plain   = worker.Define[company]("plain")
	limited = worker.Define[company]("limited", worker.LimitPer(1, "name"), worker.Queue("slow"))
	quiet   = worker.Config{Logger: slog.New(slog.DiscardHandler)}
)

// A fleet is schedulers that a test steps by hand, and a worker that notes the ticks it runs. Its clock
// starts just after midnight, UTC.
type fleet struct {
	*testutil.Env
	t     *testing.T
	rdb   redis.UniversalClient
	store *queue.Store
	began time.Time
	ticks []Tick
	ids   []string
}

func eachFleet(t *testing.T, test func(t *testing.T, f *fleet)) {
	for _, partitions := range []int{1, 4} {
		t.Run(fmt.Sprint(partitions, " partitions"), func(t *testing.T) {
			redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) { test(t, newFleet(t, rdb, partitions)) })
		})
	}
}

func newFleet(t *testing.T, rdb redis.UniversalClient, partitions int) *fleet {
	env := testutil.New(t, testutil.WithRedis(rdb), testutil.WithConfig(quiet, worker.Partitions(partitions)))
	f := &fleet{Env: env, t: t, rdb: rdb, store: bridge.Store(env.Client)}
	for _, kind := range []*worker.Kind[company]{plain, limited} {
		kind.Handle(f.Worker, f.note)
	}
	f.Drain() // publishes the kinds
	f.began = time.Now().Truncate(day).Add(day)
	f.Advance(time.Until(f.began) + time.Second)
	return f
}

func (f *fleet) note(_ context.Context, job *worker.Job[company]) error {
	tick, ok := TickOf(job)
	if !ok {
		f.t.Errorf("job %s has no tick", job.ID)
	}
	f.ticks, f.ids = append(f.ticks, tick), append(f.ids, job.ID)
	return nil
}

// process starts a scheduler and lets it settle.
func (f *fleet) process(name string, tasks ...Task) *runner {
	f.t.Helper()
	r, err := Scheduler{name, tasks}.start(f.Worker)
	must.OK(f.t, err)
	f.settle(r)
	return r
}

func (f *fleet) settle(runners ...*runner) {
	f.t.Helper()
	for _, r := range runners {
		if !r.held.IsZero() {
			r.held = r.held.Add(-pollInterval)
		}
		for pause := time.Duration(0); pause == 0; {
			var err error
			pause, err = r.round(f.t.Context())
			must.OK(f.t, err)
		}
	}
}

// pass lets time pass while schedulers keep running.
func (f *fleet) pass(d time.Duration, runners ...*runner) {
	f.t.Helper()
	for range d / time.Second {
		f.Advance(time.Second)
		f.settle(runners...)
	}
}

// expect runs the jobs, and checks the hours that they were meant for.
func (f *fleet) expect(hours ...int) {
	f.t.Helper()
	f.ticks, f.ids = nil, nil
	f.Drain()
	var got, want []time.Duration
	for _, tick := range f.ticks {
		got = append(got, tick.Time.Sub(f.began))
	}
	for _, hour := range hours {
		want = append(want, time.Duration(hour)*time.Hour)
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		f.t.Fatalf("jobs ran for %v, want %v", got, want)
	}
}

func (f *fleet) put(task Task) {
	f.t.Helper()
	must.OK(f.t, Put(f.t.Context(), f.Client, task))
}

func (f *fleet) get(key string) Status {
	f.t.Helper()
	status, err := Get(f.t.Context(), f.Client, key)
	must.OK(f.t, err)
	return status
}

func hourly(key string) Task { return Task{Key: key, Kind: "plain", Schedule: "every hour"} }

func TestFiveProcessesWithSkewedClocksMakeOneJobPerTick(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		task := hourly("a")
		task.Missed = RunAll
		var runners []*runner
		for i := range 5 {
			// Each sees even Redis's clock 2 s apart, which is worse than its own being wrong.
			c, err := worker.NewClient(f.rdb, worker.Partitions(len(f.store.Partitions)))
			must.OK(t, err)
			bridge.Store(c).Advance(time.Until(f.began) + time.Duration(2*i+1)*time.Second)
			r, err := Scheduler{"app", []Task{task}}.start(worker.New(c, quiet))
			must.OK(t, err)
			f.settle(r)
			runners = append(runners, r)
		}
		repeated := redistest.Repeat(f.rdb, redistest.Always, redistest.Containing(`{"k":`)) // a job's record
		var hours []int
		for hour := 1; hour <= 60; hour++ {
			var group sync.WaitGroup
			for _, r := range runners {
				r.store.Advance(time.Hour)
				group.Go(func() {
					if _, err := r.round(t.Context()); err != nil {
						t.Error(err)
					}
				})
			}
			group.Wait()
			hours = append(hours, hour)
		}
		f.expect(hours...)
		if repeated.Hits() < 60 {
			t.Errorf("only %d firings were sent twice", repeated.Hits())
		}
	})
}

func TestMissedTimesFollowThePolicy(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		r := f.process("")
		for i, c := range []struct {
			missed Missed
			limit  int
			want   []int
		}{
			{"", 0, []int{5}},
			{RunNone, 0, nil},
			{RunAll, 0, []int{11, 12, 13, 14, 15}},
			{RunAll, 2, []int{19, 20}},
		} {
			task := hourly("a")
			task.Missed, task.MaxMissed = c.missed, c.limit
			f.put(task)
			f.Advance(5 * time.Hour)
			if late := f.get("a").Overdue; late < 4*time.Hour {
				t.Errorf("overdue by %v", late)
			}
			f.settle(r)
			f.expect(c.want...)
			if s := f.get("a"); s.Overdue != 0 || s.Next.Sub(f.began) != time.Duration(5*i+6)*time.Hour {
				t.Errorf("after catching up: %+v", s)
			}
		}
	})
}

func TestALongCatchUpIsWhole(t *testing.T) {
	f := newFleet(t, redistest.Mini(t), 1)
	f.put(Task{Key: "a", Kind: "plain", Schedule: "@hourly", Missed: RunAll, MaxMissed: 250})
	f.Advance(300 * time.Hour)
	f.process("")
	var hours []int
	for hour := 51; hour <= 300; hour++ {
		hours = append(hours, hour)
	}
	f.expect(hours...)
}

func TestLateTimesAreNotMissed(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	s := mustSchedule(t, "every second", "")
	for missed, want := range map[Missed][]time.Time{RunNone: {at(6), at(7)}, RunLatest: {at(5), at(6), at(7)}} {
		if got := (Task{Missed: missed}).owed(s, at(1), at(5), at(7)); !slices.EqualFunc(got, want, time.Time.Equal) {
			t.Errorf("%s: got %v", missed, got)
		}
	}
}

func TestAFrozenSchedulerChangesNothing(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		r := f.process("app", hourly("a"))
		freeze := func() (thaw func()) {
			f.Advance(time.Hour)
			due, err := tasks.In(f.store.Keyspace).Due(t.Context())
			must.OK(t, err)
			if len(due.Tasks) != 1 {
				t.Fatalf("%d tasks are due", len(due.Tasks))
			}
			return func() { must.OK(t, r.fire(t.Context(), due)) }
		}
		thaw := freeze()
		f.pass(3*time.Second, r)
		f.expect(1)
		thaw()
		f.expect()

		thaw = freeze()
		must.OK(t, Remove(t.Context(), f.Client, "a"))
		f.put(hourly("a"))
		thaw()
		f.settle(r)
		f.expect()
	})
}

func TestAJobsMarkerOutlastsTheLossOfItsFiring(t *testing.T) {
	f := newFleet(t, redistest.Mini(t), 4)
	r := f.process("app", hourly("a"))
	states, err := f.rdb.Keys(t.Context(), "*recurring:states").Result()
	must.OK(t, err)
	before := f.rdb.HGet(t.Context(), states[0], "a").Val()
	f.Advance(time.Hour)
	f.settle(r)
	f.expect(1)

	must.OK(t, f.rdb.HSet(t.Context(), states[0], "a", before).Err())
	must.OK(t, f.rdb.ZAdd(t.Context(), strings.Replace(states[0], "states", "due", 1), redis.Z{Member: "a"}).Err())
	f.settle(r)
	f.expect()
	if f.get("a").Skipped != 1 {
		t.Errorf("the time was not fired again: %+v", f.get("a"))
	}
}

func TestJobsFollowTheirKindsRules(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		f.put(Task{Key: "a", Kind: "limited", Args: company{"acme"}, Schedule: "@hourly", TimeZone: "Asia/Tokyo"})
		first, err := limited.Enqueue(t.Context(), f.Client, company{"acme"})
		must.OK(t, err)
		f.Advance(time.Hour)
		f.process("")
		f.relay()
		status := f.get("a")
		if job := f.Status(status.LastJob); job.State != worker.Blocked || job.Queue != "slow" || status.Last.Sub(f.began) != time.Hour {
			t.Errorf("task %+v has job %+v", status, job)
		}
		must.OK(t, f.Client.Delete(t.Context(), first))
		f.expect(1)
		if f.ticks[0].Key != "a" || f.ticks[0].Time.Hour() != 10 {
			t.Errorf("got %+v", f.ticks[0])
		}
	})
}

// relay takes jobs to their partitions and the news back, without running them.
func (f *fleet) relay() {
	for range 2 {
		for _, p := range f.store.Partitions {
			_, err := p.Relay(f.t.Context())
			must.OK(f.t, err)
		}
	}
}

func TestNoOverlapSkipsTimesUntilTheJobEnds(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		task := hourly("a")
		task.NoOverlap = true
		r := f.process("app", task)
		for range 3 {
			f.Advance(time.Hour)
			f.settle(r)
		}
		f.expect(1)
		if s := f.get("a"); s.Skipped != 2 || s.LastJob != f.ids[0] {
			t.Errorf("got %+v", s)
		}
		must.Eventually(t, "the idempotency keys have gone", func() bool { return len(f.rdb.Keys(t.Context(), "*}:once:*").Val()) == 0 })
		f.Advance(time.Hour)
		f.settle(r)
		f.expect(4)
	})
}

func TestATaskWaitsForItsKind(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		r := f.process("app", Task{Key: "a", Kind: "later", Schedule: "@hourly"})
		for range 3 {
			f.Advance(time.Hour)
			f.settle(r)
		}
		if s := f.get("a"); !strings.Contains(s.Error, "no worker has published") || s.Overdue < 2*time.Hour {
			t.Errorf("got %+v", s)
		}
		worker.Define[company]("later").Handle(f.Worker, f.note)
		f.Drain()
		f.pass(5*time.Second, r)
		f.expect(3)
		if f.get("a").Error != "" {
			t.Errorf("got %+v", f.get("a"))
		}
	})
}

func TestRunningWorkersFireEachSecondOnce(t *testing.T) {
	run := func(t *testing.T, rdb redis.UniversalClient) {
		const want = 3
		ticks := make(chan time.Time, 1000)
		ctx, stop := context.WithCancel(t.Context())
		var workers sync.WaitGroup
		defer workers.Wait()
		defer stop()
		for range 3 {
			c, err := worker.NewClient(rdb)
			must.OK(t, err)
			w := worker.New(c, quiet)
			plain.Handle(w, func(_ context.Context, job *worker.Job[company]) error {
				tick, _ := TickOf(job)
				if time.Now().Before(tick.Time) {
					t.Errorf("the job for %v ran early", tick.Time)
				}
				ticks <- tick.Time
				return nil
			})
			w.Add(Scheduler{"app", []Task{{Key: "a", Kind: "plain", Schedule: "every second", Missed: RunAll}}})
			workers.Go(func() {
				if err := w.Run(ctx); err != nil {
					t.Error(err)
				}
			})
		}
		must.Eventually(t, "it has ticked enough", func() bool { return len(ticks) >= want })
		stop()
		workers.Wait()
		close(ticks)
		seen := map[int64]bool{}
		for at := range ticks {
			if seen[at.Unix()] {
				t.Errorf("two jobs for %v", at)
			}
			seen[at.Unix()] = true
		}
	}
	t.Run("miniredis", func(t *testing.T) { t.Parallel(); run(t, redistest.Mini(t)) })
	t.Run("cluster", func(t *testing.T) { t.Parallel(); run(t, redistest.RealCluster(t, false).Client(t)) })
}

func TestABadDeclarationStopsTheWorkerAndChangesNothing(t *testing.T) {
	f := newFleet(t, redistest.Mini(t), 1)
	f.process("app", hourly("a"))
	load := func(text string) []Task {
		tasks, err := Parse("f.yml", []byte("ok: {kind: plain, schedule: every day}\n"+text))
		must.OK(t, err)
		return tasks
	}
	for cause, s := range map[string]Scheduler{
		`f.yml:2: task "b": args do not suit kind "plain"`: {"app", load("b: {kind: plain, schedule: every day, args: {name: 7}}")},
		`no field "title"`:        {"app", load("b: {kind: plain, schedule: every day, args: {title: x}}")},
		"same key":                {"app", []Task{hourly("b"), hourly("b")}},
		"never comes":             {"app", []Task{{Key: "b", Kind: "plain", Schedule: "0 0 30 2 *"}}},
		"Name is empty":           {"", []Task{hourly("b")}},
		`"app" declares this key`: {"other", []Task{hourly("b"), hourly("a")}},
	} {
		w := worker.New(f.Client, quiet)
		plain.Handle(w, f.note)
		w.Add(s)
		ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
		if err := w.Run(ctx); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
		stop()
		f.expectTasks("a: every hour")
	}
}
