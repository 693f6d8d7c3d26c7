package testutil_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

type meterJob = worker.Job[struct{}]

// A day is an Env whose clock starts ten minutes after midnight, and the ticks that have run on it.
type day struct {
	*testutil.Env
	ticks []string
}

func newDay(t *testing.T, options ...testutil.Option) *day {
	d := &day{Env: testutil.New(t, options...)}
	d.Advance(time.Until(time.Now().Truncate(24 * time.Hour).Add(24*time.Hour + 10*time.Minute)))
	Meter.Handle(d.Worker, d.note)
	return d
}

func (d *day) note(ctx context.Context, job *meterJob) error {
	return iteration.Do(ctx, job, "note", func(context.Context) error {
		tick, _ := recurring.TickOf(job)
		d.ticks = append(d.ticks, tick.Key+tick.Time.Format("15"))
		return nil
	})
}

func (d *day) declare(tasks ...recurring.Task) {
	for i := range tasks {
		tasks[i].Kind = Meter.Name()
	}
	d.Worker.Add(recurring.Scheduler{Name: "test", Tasks: tasks})
}

// expect drains, and checks the ticks since it was last called.
func (d *day) expect(t *testing.T, want string) {
	t.Helper()
	d.Drain()
	if got := strings.Join(d.ticks, " "); got != want {
		t.Errorf("the ticks were %q, want %q", got, want)
	}
	d.ticks = nil
}

func TestAJumpOfTheClockMissesNoTickWhateverThePolicy(t *testing.T) {
	for _, partitions := range []int{1, 4} {
		redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
			d := newDay(t, testutil.WithRedis(rdb), testutil.WithConfig(worker.Config{}, worker.Partitions(partitions)))
			d.declare(
				recurring.Task{Key: "a", Schedule: "0 1,4,7 * * *", NoOverlap: true},
				recurring.Task{Key: "b", Schedule: "0 2,5 * * *", Missed: recurring.RunNone},
				recurring.Task{Key: "c", Schedule: "0 3,6 * * *", Missed: recurring.RunAll, MaxMissed: 1},
			)
			d.Advance(6 * time.Hour)
			d.expect(t, "a01 b02 c03 a04 b05 c06")
			d.Advance(49 * time.Minute)
			d.expect(t, "")
			d.Advance(time.Minute)
			d.expect(t, "a07")
		})
	}
}

func TestATaskWithNoOverlapSkipsOnlyWhileItsJobHasNotEnded(t *testing.T) {
	for _, options := range [][]testutil.Option{nil, {testutil.WithRedis(redistest.Real(t).Client(t))}} {
		d := newDay(t, options...)
		d.declare(recurring.Task{Key: "t", Schedule: "@hourly", NoOverlap: true})
		d.Advance(4 * time.Hour)
		d.expect(t, "t01 t02 t03 t04")

		d.Advance(3 * time.Hour)
		d.Interrupt(testutil.AtStep("note"))
		id := testutil.Enqueued(d.Env, Meter)[0].ID
		must.OK(t, d.Client.Pause(t.Context(), id))
		d.expect(t, "")
		must.OK(t, d.Client.Resume(t.Context(), id))
		d.Advance(time.Hour)
		d.expect(t, "t05 t08")
	}
}

func TestAnOutageMissesTicks(t *testing.T) {
	for policy, want := range map[recurring.Missed]string{
		recurring.RunLatest: "t01 t04 t05", recurring.RunAll: "t01 t02 t03 t04 t05", recurring.RunNone: "t01 t05",
	} {
		d := newDay(t)
		d.declare(recurring.Task{Key: "t", Schedule: "@hourly", Missed: policy})
		d.Advance(time.Hour)
		d.Outage(3 * time.Hour)
		d.Advance(time.Hour)
		d.expect(t, want)
	}
}

func TestTasksThatArePutAndPausedFollowTheClock(t *testing.T) {
	d := newDay(t)
	d.declare()
	d.Drain() // publishes the kind
	d.Advance(time.Hour)
	must.OK(t, recurring.Put(t.Context(), d.Client, recurring.Task{Key: "t", Kind: Meter.Name(), Schedule: "@hourly"}))
	d.Advance(2 * time.Hour)
	d.expect(t, "t02 t03")
	must.OK(t, recurring.Pause(t.Context(), d.Client, "t"))
	d.Advance(2 * time.Hour)
	must.OK(t, recurring.Resume(t.Context(), d.Client, "t"))
	d.Advance(time.Hour)
	d.expect(t, "t06")
}

func TestATicksJobCanBeInterrupted(t *testing.T) {
	d := newDay(t)
	d.declare(recurring.Task{Key: "t", Schedule: "@hourly", NoOverlap: true})
	d.Advance(3 * time.Hour)
	d.Crash(testutil.AtStep("note"))
	if pending := testutil.Enqueued(d.Env, Meter); len(pending) != 1 {
		t.Errorf("the jobs are %+v", pending)
	}
	d.expect(t, "t01 t02 t03")
}

func TestANewWorkerTakesOverTheTasks(t *testing.T) {
	d := newDay(t)
	d.declare(recurring.Task{Key: "old", Schedule: "@hourly"})
	d.Advance(time.Hour)
	d.expect(t, "old01")

	d.Worker = worker.New(d.Client, worker.Config{})
	Meter.Handle(d.Worker, d.note)
	d.declare(recurring.Task{Key: "new", Schedule: "@hourly"})
	d.Advance(2 * time.Hour)
	d.expect(t, "new02 new03")
}

func TestMoreTasksThanOneScriptReadsAllFire(t *testing.T) {
	d := newDay(t, testutil.WithRedis(redistest.Real(t).Client(t)))
	var tasks []recurring.Task
	for i := range 120 {
		tasks = append(tasks, recurring.Task{Key: fmt.Sprint(i, "@"), Schedule: "@hourly"})
	}
	d.declare(tasks...)
	d.Advance(2 * time.Hour)
	d.Drain()
	slices.Sort(d.ticks)
	if len(d.ticks) != 240 || len(slices.Compact(d.ticks)) != 240 {
		t.Errorf("%d ticks ran", len(d.ticks))
	}
}

// blocking is a service that cannot be stepped.
type blocking struct{}

func (blocking) Run(context.Context, *worker.Worker) error { return errors.New("it was run") }

func TestOtherServicesDoNotRun(t *testing.T) {
	d := newDay(t)
	d.Worker.Add(blocking{})
	d.declare(recurring.Task{Key: "t", Schedule: "@hourly"})
	d.Advance(time.Hour)
	d.expect(t, "t01")
}

func TestAWrongTaskFailsTheTest(t *testing.T) {
	r := &recorder{TB: t}
	env := testutil.New(r)
	env.Worker.Add(recurring.Scheduler{Name: "test", Tasks: []recurring.Task{{Key: "t", Kind: "k", Schedule: "sometimes"}}})
	defer func() {
		if recover() != r || !strings.Contains(r.failure, `recurring task "t"`) {
			t.Errorf("the failure is %q", r.failure)
		}
	}()
	env.Drain()
}

func TestTheRealTimeThatJobsTakeBringsNoMoreTicksInOneDrain(t *testing.T) {
	env, runs := testutil.New(t), 0
	Meter.Handle(env.Worker, func(context.Context, *meterJob) error {
		runs++
		if runs == 1 {
			time.Sleep(2 * time.Second)
		}
		return nil
	})
	env.Worker.Add(recurring.Scheduler{Name: "test", Tasks: []recurring.Task{{Key: "t", Kind: Meter.Name(), Schedule: "* * * * * *"}}})
	env.Advance(time.Second)
	env.Drain()
	status, err := recurring.Get(t.Context(), env.Client, "t")
	must.OK(t, err)
	if runs == 0 || !status.Next.Before(time.Now().Add(time.Second)) {
		t.Errorf("after %d runs the next time is %v: it should have passed while the first ran", runs, status.Next)
	}
}
