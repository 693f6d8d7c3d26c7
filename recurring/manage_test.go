package recurring

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
)

// expectTasks checks the stored tasks, each as "key: schedule".
func (f *fleet) expectTasks(want ...string) {
	f.t.Helper()
	page, err := List(f.t.Context(), f.Client, "", 100)
	must.OK(f.t, err)
	var got []string
	for _, task := range page.Tasks {
		got = append(got, task.Key+": "+task.Schedule)
	}
	if !slices.Equal(got, want) {
		f.t.Fatalf("the tasks are %q, want %q", got, want)
	}
}

var (
	oldTasks = []Task{hourly("changed"), hourly("dropped")}
	newTasks = []Task{hourly("added"), {Key: "changed", Kind: "plain", Schedule: "every day"}}
)

func (f *fleet) expectOld() {
	f.t.Helper()
	f.expectTasks("changed: every hour", "dropped: every hour")
}
func (f *fleet) expectNew() { f.t.Helper(); f.expectTasks("added: every hour", "changed: every day") }

func TestAnOldProcessNeitherRemovesNorRevertsANewSchedule(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		old := f.process("app", oldTasks...)
		f.expectOld()
		deployed := f.process("app", newTasks...)
		f.pass(15*time.Second, old) // even with the new process gone
		f.expectNew()

		f.settle(deployed)
		restarted := f.process("app", oldTasks...)
		f.pass(15*time.Second, old, restarted, deployed)
		f.expectNew()

		f.Advance(time.Minute) // an outage of Redis
		f.settle(restarted, old)
		f.expectNew()
	})
}

func TestARollbackTakesOverOnceTheNewProcessesHaveGone(t *testing.T) {
	f := newFleet(t, redistest.Mini(t), 1)
	f.process("app", oldTasks...)
	f.process("app", newTasks...)
	rolledBack := f.process("app", oldTasks...)
	f.pass(25*time.Second, rolledBack)
	f.expectOld()

	f.process("app", newTasks...)
	f.pass(25*time.Second, rolledBack)
	f.expectNew()
}

func TestDeclaredTasksReturnAfterRedisLosesThem(t *testing.T) {
	f := newFleet(t, redistest.Mini(t), 1)
	old, deployed := f.process("app", oldTasks...), f.process("app", newTasks...)
	must.OK(t, f.rdb.FlushAll(t.Context()).Err())
	f.settle(deployed, old)
	f.expectNew()
}

func TestADeclarationCutShortIsFinished(t *testing.T) {
	f := newFleet(t, redistest.Mini(t), 1)
	f.process("app", oldTasks...)
	redistest.Fail(f.rdb, 1, redistest.Containing("every day"))
	r, err := Scheduler{"app", newTasks}.start(f.Worker)
	must.OK(t, err)
	if _, err := r.round(t.Context()); !errors.Is(err, redistest.ErrInjected) {
		t.Fatalf("got %v", err)
	}
	f.process("app", newTasks...)
	f.expectNew()
}

func TestADeployTouchesOnlyItsOwnTasks(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		f.put(hourly("customer"))
		f.process("other", hourly("theirs"))
		for i := range 25 { // more versions than Redis remembers
			f.process("app", hourly(fmt.Sprint("v", i)))
		}
		f.expectTasks("customer: every hour", "theirs: every hour", "v24: every hour")
		f.process("app")
		f.expectTasks("customer: every hour", "theirs: every hour")
	})
}

func TestRunTimeChangesToDeclaredTasksOutlastRestarts(t *testing.T) {
	f := newFleet(t, redistest.Mini(t), 1)
	f.process("app", oldTasks...)
	f.put(Task{Key: "changed", Kind: "plain", Schedule: "every week"})
	must.OK(t, Pause(t.Context(), f.Client, "changed"))
	must.OK(t, Remove(t.Context(), f.Client, "dropped"))
	f.process("app", oldTasks...)
	f.expectTasks("changed: every week")

	f.process("app", newTasks...)
	f.expectNew()
	if !f.get("changed").Paused || f.get("changed").DeclaredBy != "app" {
		t.Errorf("got %+v", f.get("changed"))
	}
}

func TestPausedTimesGetNoJobs(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		r := f.process("app", hourly("a"))
		must.OK(t, Pause(t.Context(), f.Client, "a"))
		f.Advance(3 * time.Hour)
		f.settle(r)
		if s := f.get("a"); !s.Paused || !s.Next.IsZero() || s.Overdue != 0 {
			t.Errorf("got %+v", s)
		}
		must.OK(t, Resume(t.Context(), f.Client, "a"))
		f.settle(r)
		f.expect()
		f.Advance(time.Hour)
		must.OK(t, Resume(t.Context(), f.Client, "a")) // it is not paused, so this skips nothing
		f.settle(r)
		f.expect(4)
	})
}

func TestAChangeNeitherLosesNorInventsATime(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		r := f.process("")
		f.put(Task{Key: "a", Kind: "plain", Schedule: "every day at 9am"})
		f.settle(r)
		f.Advance(5 * time.Hour)
		f.put(Task{Key: "a", Kind: "plain", Schedule: "every day at 4am and 6am"})
		f.settle(r)
		f.expect()

		f.Advance(time.Hour)
		f.put(hourly("a")) // 6am has come, and no scheduler has looked yet
		f.settle(r)
		f.expect(6)
		f.put(Task{Key: "a", Kind: "plain", Schedule: "@hourly"})
		f.settle(r)
		f.expect()
	})
}

func TestRemovingLeavesNoKeys(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		f.put(hourly("a"))
		redistest.Repeat(f.rdb, 1, redistest.Containing("remove"))
		must.OK(t, Remove(t.Context(), f.Client, "a"))
		if keys := f.rdb.Keys(t.Context(), "*recurring*").Val(); len(keys) > 0 {
			t.Errorf("left %q", keys)
		}
		_, err := Get(t.Context(), f.Client, "a")
		for _, err := range []error{err, Remove(t.Context(), f.Client, "a"), Pause(t.Context(), f.Client, "a"), Resume(t.Context(), f.Client, "a")} {
			if !errors.Is(err, ErrNotFound) {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestPutRefusesWhatCouldNeverRun(t *testing.T) {
	f := newFleet(t, redistest.Mini(t), 1)
	for cause, task := range map[string]Task{
		`no field "title"`: {Key: "a", Kind: "plain", Schedule: "@daily", Args: map[string]string{"title": "x"}},
		"unsupported type": {Key: "a", Kind: "plain", Schedule: "@daily", Args: t.Name},
		"key is missing":   {Kind: "plain", Schedule: "@daily"},
	} {
		if err := Put(t.Context(), f.Client, task); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
	f.expectTasks()
}

func TestThousandsOfTasksAreListedAndFiredWithoutPollingEach(t *testing.T) {
	f := newFleet(t, redistest.Real(t).Client(t), 1)
	tasks := make([]Task, 3000)
	for i := range tasks {
		tasks[i] = hourly(fmt.Sprintf("a{b}c %04d", i))
	}
	r := f.process("app", tasks...)
	calls := redistest.Repeat(f.rdb, redistest.Always, redistest.Any)
	f.settle(r)
	if calls.Hits() > 2 {
		t.Errorf("an idle round made %d calls", calls.Hits())
	}
	calls.Clear()

	f.Advance(time.Hour)
	f.settle(r)
	jobs := map[string]bool{}
	for after := ""; ; {
		page, err := List(t.Context(), f.Client, after, 750)
		must.OK(t, err)
		if len(page.Tasks) != 750 || page.Total != len(tasks) {
			t.Fatalf("a page has %d of %d tasks", len(page.Tasks), page.Total)
		}
		for _, task := range page.Tasks {
			jobs[task.LastJob] = true
		}
		after = page.After
		if after == "" {
			break
		}
	}
	stored, err := f.store.Partitions[0].AllJobs(t.Context())
	must.OK(t, err)
	if len(jobs) != len(tasks) || len(stored) != len(tasks) {
		t.Errorf("%d tasks name %d jobs, and Redis has %d", len(tasks), len(jobs), len(stored))
	}
}

func TestMendingATaskRunsTheTimeItMissed(t *testing.T) {
	f := newFleet(t, redistest.Mini(t), 1)
	r := f.process("app", Task{Key: "a", Kind: "plian", Schedule: "every hour"})
	f.Advance(time.Hour)
	f.settle(r)
	f.process("app", hourly("a"))
	f.expect(1)
}

func TestTheKeyOfASkippedTaskThatTheFirstReleaseRemovedIsForgotten(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		behind := f.store.First().Key("recurring:behind")
		must.OK(t, f.rdb.ZAdd(t.Context(), behind, redis.Z{Member: "sync-acme"}).Err())
		f.process("app")
		if left := must.Get(f.rdb.ZRange(t.Context(), behind, 0, -1).Result()); len(left) > 0 {
			t.Errorf("%q is left", left)
		}
	})
}
