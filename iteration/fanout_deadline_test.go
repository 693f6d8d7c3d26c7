package iteration_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

// slowEvens handles children of which those with even numbers sleep for a day.
func slowEvens(env *testutil.Env) *worker.Kind[part] {
	child := worker.Define[part]("part")
	child.Handle(env.Worker, func(ctx context.Context, job *worker.Job[part]) error {
		if job.Args.N%2 == 1 {
			return nil
		}
		return iteration.Sleep(ctx, job, "slow", 24*time.Hour)
	})
	return child
}

func afterAnHour(decision iteration.Decision) iteration.Option {
	return iteration.Deadline(time.Hour, func(context.Context, iteration.Overdue) (iteration.Decision, error) { return decision, nil })
}

func passTime(env *testutil.Env, d time.Duration) {
	env.Drain()
	env.Advance(d)
	env.Drain()
}

// unfinished describes each child that a fan-out lists as such.
func unfinished(t *testing.T, env *testutil.Env, id string) (children []string) {
	t.Helper()
	for child, err := range progress.Unfinished(t.Context(), env.Client, id, "parts") {
		must.OK(t, err)
		children = append(children, fmt.Sprint(child.Item.Number, " ", child.State))
	}
	slices.Sort(children)
	return children
}

func wantJoined(t *testing.T, got []progress.Joined, want progress.Joined) {
	t.Helper()
	if len(got) == 0 || slices.ContainsFunc(got, func(j progress.Joined) bool { return j != want }) {
		t.Fatalf("joined %+v, want %+v", got, want)
	}
}

func TestAtItsDeadlineAParentLearnsWhichChildrenAreUnfinishedAndCanWaitOn(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var id string
		var joined []progress.Joined
		var asked []string
		deadline := iteration.Deadline(time.Hour, func(_ context.Context, overdue iteration.Overdue) (iteration.Decision, error) {
			asked = append(asked, fmt.Sprint(overdue.Extensions, overdue.Completed, overdue.Unfinished, unfinished(t, env, id)))
			return iteration.WaitOn(20 * time.Hour), nil
		})
		id = submit(t, env, fanOutOf(5, slowEvens(env), &joined, deadline))
		passTime(env, 59*time.Minute)
		if due := env.Status(id).Due; asked != nil || due.IsZero() {
			t.Fatalf("asked %q, and due at %v", asked, due)
		}
		for _, d := range []time.Duration{time.Minute, 19 * time.Hour, time.Hour, 3 * time.Hour} {
			passTime(env, d)
		}
		wantAnswers(t, asked, "0 3 2 [2 scheduled 4 scheduled]", "1 3 2 [2 scheduled 4 scheduled]")
		wantJoined(t, joined, progress.Joined{Started: 5, Completed: 5})
	})
}

func TestAParentCanCancelItsUnfinishedChildren(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var joined []progress.Joined
		child := slowEvens(env)
		id := submit(t, env, fanOutOf(5, child, &joined, afterAnHour(iteration.CancelRest())))
		passTime(env, time.Hour)
		env.Expect(id, worker.Completed, 0, 0)
		wantJoined(t, joined, progress.Joined{Started: 5, Completed: 3, Cancelled: 2})
		if left := testutil.Enqueued(env, child); left != nil {
			t.Fatalf("left %+v", left)
		}
	})
}

func TestChildrenThatAParentGoesOnWithoutOutliveItAndChangeNoCount(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var joined []progress.Joined
		id := submit(t, env, fanOutOf(5, slowEvens(env), &joined, afterAnHour(iteration.GoOn())))
		passTime(env, time.Hour)
		env.Expect(id, worker.Completed, 0, 0)
		wantAnswers(t, unfinished(t, env, id), "2 scheduled", "4 scheduled")
		passTime(env, 23*time.Hour)
		wantAnswers(t, unfinished(t, env, id), "2 completed", "4 completed")
		wantJoined(t, append(joined, *env.Progress(id).Steps[0].Children), progress.Joined{Started: 5, Completed: 3, Unfinished: 2})
	})
}

func TestALaterFanOutDoesNotWaitForChildrenThatWereLeftButACancelReachesThem(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		child := slowEvens(env)
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			if err := fanOutOf(2, child, new([]progress.Joined), afterAnHour(iteration.GoOn()))(ctx, job); err != nil {
				return err
			}
			_, err := iteration.FanOut(ctx, job, "more", iteration.Slice(upTo(1)),
				func(_ context.Context, n int) (worker.Child, error) { return child.Child(part{N: n}), nil })
			if err != nil {
				return err
			}
			return awaiting(new([]string), nil)(ctx, job)
		})
		passTime(env, time.Hour)
		env.ExpectAwaits(id, "confirm")
		must.OK(t, env.Client.Cancel(t.Context(), id))
		env.Drain()
		wantAnswers(t, unfinished(t, env, id), "2 cancelled")
	})
}

func TestADeadlineAlsoEndsAWaitForRoomAndSaysThatItemsAreLeft(t *testing.T) {
	for decision, want := range map[iteration.Decision]progress.Joined{
		iteration.CancelRest(): {Started: 4, Completed: 2, Cancelled: 2, Unstarted: true},
		iteration.GoOn():       {Started: 4, Completed: 2, Unfinished: 2, Unstarted: true},
	} {
		env := testutil.New(t, testutil.WithConfig(worker.Config{Logger: slog.New(slog.DiscardHandler)}))
		var joined []progress.Joined
		enqueue := handle(env, fanOutOf(9, slowEvens(env), &joined, iteration.MaxOutstanding(2), afterAnHour(decision)))
		env.EveryCrash(func() { joined = nil }, enqueue, func(id string) {
			passTime(env, time.Hour)
			wantJoined(t, joined, want)
			must.OK(t, env.Client.Delete(t.Context(), id))
			env.Drain()
		})
	}
}

func TestADecisionReachesMoreChildrenThanOneCommitHolds(t *testing.T) {
	for decision, want := range map[iteration.Decision]progress.Joined{
		iteration.CancelRest(): {Started: 700, Cancelled: 700},
		iteration.GoOn():       {Started: 700, Unfinished: 700},
	} {
		onEach(t, func(t *testing.T, env *testutil.Env) {
			var joined []progress.Joined
			id := submit(t, env, fanOutOf(700, worker.Define[part]("unhandled"), &joined, afterAnHour(decision)))
			passTime(env, time.Hour)
			wantJoined(t, joined, want)
			if listed := len(unfinished(t, env, id)); listed != int(want.Unfinished) {
				t.Fatalf("%d are listed as unfinished", listed)
			}
		})
	}
}

func TestADeadlineThatCannotApplyIsAnError(t *testing.T) {
	env := testutil.New(t)
	id := submit(t, env, fanOutOf(2, slowEvens(env), nil, afterAnHour(iteration.Decision{})))
	passTime(env, time.Hour)
	wantError(t, env, id, worker.Dead, "must return CancelRest")

	env = testutil.New(t)
	id = submit(t, env, func(ctx context.Context, job *bareJob) error {
		_, err := iteration.Each(ctx, job, "loop", iteration.Slice(upTo(1)), func(context.Context, int) error { return nil }, afterAnHour(iteration.GoOn()))
		return err
	})
	env.Drain()
	wantError(t, env, id, worker.Dead, "only to FanOut")
}

func TestAChildsListingSaysWhichItemItWasWithoutSecretsOrBulk(t *testing.T) {
	type sheet struct {
		Name  string `json:"name"`
		Token string `json:"token"`
		Cells string `json:"cells,omitzero"`
	}
	onEach(t, func(t *testing.T, env *testutil.Env) {
		child := worker.Define[sheet]("sheet", worker.Secret("token"))
		child.Handle(env.Worker, func(context.Context, *worker.Job[sheet]) error { return nil })
		sheets := []sheet{{"acme", "hunter2", ""}, {"globex", "hunter2", strings.Repeat("x", 5000)}}
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			_, err := iteration.FanOut(ctx, job, "sheets", iteration.Slice(sheets),
				func(_ context.Context, s sheet) (worker.Child, error) { return child.Child(s), nil })
			return err
		})
		env.Drain()
		var items []string
		for _, status := range must.Get(progress.Children(t.Context(), env.Client, id, "sheets", 0, 10)) {
			items = append(items, status.Kind+string(must.Get(json.Marshal(status.Item))))
		}
		wantAnswers(t, items,
			`sheet{"number":1,"args":{"name":"acme","token":"[secret]"}}`,
			`sheet{"number":2,"args":{"name":"globex","token":"[secret]"},"partial":true}`)
	})
}
