package admin_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/worker"
)

func TestAJobThatIsNotMovingSaysWhy(t *testing.T) {
	f := newFleet(t, redistest.Mini(t), worker.Partitions(3))
	expect := func(id, want string) {
		t.Helper()
		if why := must.Get(f.Job(t.Context(), id)).Why; !strings.Contains(fmt.Sprint(why), want) {
			t.Errorf("got %v, want %q", why, want)
		}
	}
	secret := worker.Define[task]("secret", worker.LimitPer(1, "text"), worker.Secret("text"))
	newer := worker.Define[task]("newer", worker.Version(2, func(old task) (task, error) { return old, nil }))
	f.handle(limited, nil)
	f.handle(secret, nil)
	f.Drain()

	pair := must.Get(limited.EnqueueMany(t.Context(), f.client, []task{{Text: "acme"}, {Text: "acme"}}))
	expect(pair[0], "No worker handles limited in queue default")
	expect(pair[1], "Another job has its limit key, text=acme ["+pair[0])
	expect(must.Get(secret.EnqueueMany(t.Context(), f.client, []task{{Text: "x"}, {Text: "x"}}))[1], "limit key, text=[secret]")

	old := &queue.WorkerInfo{ID: "old", Queues: []string{"default"}, Kinds: []string{"limited", "newer"}}
	must.Get(bridge.Store(f.client).Partitions[0].Heartbeat(t.Context(), old, time.Hour))
	expect(pair[0], "waits its turn")
	expect(f.add(newer, 1)[0], "No worker handles version 2 of newer")
	expect(f.add(mail, 1, worker.After(2*time.Hour))[0], "It is due in ")

	must.Do(f.client.PauseQueue(t.Context(), "default"))
	expect(pair[1], "Its queue, default, is paused")
	must.Do(f.Act(t.Context(), admin.Pause, pair[0]))
	expect(pair[0], "It is paused")
	must.Do(f.Act(t.Context(), admin.Cancel, pair[0]))
	expect(pair[0], "<nil>")
}

func TestATaskIsSkippedUntilItsLastJobEnds(t *testing.T) {
	each(t, func(t *testing.T, f fleet) {
		var mended bool
		mail.Handle(f.Worker, func(context.Context, *worker.Job[task]) error {
			if mended {
				return nil
			}
			return worker.Snooze(time.Hour)
		})
		f.Worker.Add(recurring.Scheduler{Name: "app", Tasks: []recurring.Task{{Key: "sync", Kind: mail.Name(), Args: task{}, Schedule: "every 1 minutes", NoOverlap: true}}})
		f.Drain()
		f.Advance(4 * time.Minute)
		f.Drain()
		if behind := must.Get(recurring.Behind(t.Context(), f.client)); len(behind) != 1 || behind[0].SkippedInARow != 3 {
			t.Fatalf("got %+v", behind)
		}
		conditions := must.Get(f.Health(t.Context())).Conditions
		if len(conditions) != 1 || conditions[0].Text != "has been skipped 3 times in a row" {
			t.Fatalf("got %+v", conditions)
		}
		mended = true
		must.Do(f.Act(t.Context(), admin.Cancel, conditions[0].Job))
		f.Advance(time.Minute)
		f.Drain()
		if task := must.Get(recurring.Get(t.Context(), f.client, "sync")); task.SkippedInARow != 0 {
			t.Errorf("got %+v", task)
		}
	})
}
