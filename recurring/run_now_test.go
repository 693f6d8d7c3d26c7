package recurring

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/worker"
)

// letKeysLapse passes the millisecond by which the key against overlap outlasts its job, on a real Redis's clock too.
func (f *fleet) letKeysLapse() {
	f.Advance(time.Second)
	time.Sleep(3 * time.Millisecond)
}

func TestRunNowMakesOneJobForEachKeyEvenAfterThatJobHasEnded(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		for _, task := range []Task{hourly("any"), {Key: "alone", Kind: "limited", Schedule: "every hour", NoOverlap: true}} {
			must.OK(t, Put(t.Context(), f.Client, task))
			must.OK(t, Pause(t.Context(), f.Client, task.Key))
			f.ids, f.ticks = nil, nil
			ids := make([]string, 5)
			var clicks sync.WaitGroup
			for i := range ids {
				clicks.Go(func() { ids[i] = must.Get(RunNow(t.Context(), f.Client, task.Key, "click")) })
			}
			clicks.Wait()
			f.Drain()
			f.letKeysLapse()
			ids = append(ids, must.Get(RunNow(t.Context(), f.Client, task.Key, "click")), must.Get(RunNow(t.Context(), f.Client, task.Key, "")))
			f.Drain()
			if !slices.Equal(slices.Compact(ids), f.ids) || len(f.ids) != 2 || f.ticks[0].Key != task.Key {
				t.Errorf("%s: the calls returned %q, and %q ran for %v", task.Key, ids, f.ids, f.ticks)
			}
			if status := must.Get(Get(t.Context(), f.Client, task.Key)); status.LastJob != f.ids[1] || !status.Paused {
				t.Errorf("%s: it is %+v", task.Key, status)
			}
		}
	})
}

func TestAJobThatIsRunNowAndAScheduledOneDoNotOverlap(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		scheduler := f.process("app", Task{Key: "alone", Kind: "plain", Schedule: "every 5 seconds", NoOverlap: true})
		byHand := must.Get(RunNow(t.Context(), f.Client, "alone", ""))
		must.OK(t, f.Client.Pause(t.Context(), byHand))
		f.pass(6*time.Second, scheduler)
		f.Drain()
		if status := must.Get(Get(t.Context(), f.Client, "alone")); status.Skipped == 0 || len(f.ids) > 0 {
			t.Fatalf("beside the paused job %q ran, and the task is %+v", f.ids, status)
		}

		must.OK(t, f.Client.Cancel(t.Context(), byHand))
		f.letKeysLapse()
		must.OK(t, f.Client.PauseQueue(t.Context(), worker.DefaultQueue))
		f.pass(5*time.Second, scheduler)
		f.Drain()
		id, err := RunNow(t.Context(), f.Client, "alone", "")
		if !errors.As(err, new(*worker.DuplicateError)) || id == byHand || f.Status(id).State != worker.Ready {
			t.Errorf("beside a scheduled job: got %q, %v", id, err)
		}
	})
}

func TestRunNowMakesOneJobWhenItsReplyIsLost(t *testing.T) {
	f := newFleet(t, redistest.Mini(t), 1)
	must.OK(t, Put(t.Context(), f.Client, hourly("a")))
	repeat := redistest.Repeat(f.rdb, 100, redistest.Scripts)
	id := must.Get(RunNow(t.Context(), f.Client, "a", ""))
	repeat.Clear()
	if f.Drain(); !slices.Equal(f.ids, []string{id}) {
		t.Errorf("%q ran, want %q", f.ids, id)
	}
}

func TestRunNowRefusesATaskThatCannotMakeItsJob(t *testing.T) {
	f := newFleet(t, redistest.Mini(t), 1)
	must.OK(t, Put(t.Context(), f.Client, Task{Key: "orphan", Kind: "gone", Schedule: "@daily"}))
	for key, want := range map[string]error{"missing": ErrNotFound, "orphan": queue.ErrUnknownKind} {
		if _, err := RunNow(t.Context(), f.Client, key, ""); !errors.Is(err, want) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}
