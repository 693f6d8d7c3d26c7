package worker_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/redistest"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

// onPartitions runs a test on one partition and on several.
func onPartitions(t *testing.T, test func(t *testing.T, env *testutil.Env)) {
	for _, n := range []int{1, 12} {
		t.Run(fmt.Sprint(n, " partitions"), func(t *testing.T) {
			rdb := redistest.Real(t).Client(t)
			test(t, testutil.New(t, testutil.WithRedis(rdb), testutil.WithConfig(worker.Config{Logger: quiet}, worker.Partitions(n))))
		})
	}
}

// fanOut is a handler that starts N children, with n each, and fails unless all complete.
func fanOut(kind *worker.Kind[task], n int, options ...worker.EnqueueOption) func(context.Context, *taskJob) error {
	return func(ctx context.Context, job *taskJob) error {
		joined, err := iteration.FanOut(ctx, job, "children", iteration.Range(1, int64(job.Args.N)), func(_ context.Context, i int64) (worker.Child, error) {
			return kind.Child(task{N: n, Company: fmt.Sprint(job.Args.Company, "/", i), Text: job.Args.Text}, options...), nil
		})
		if err == nil && joined.Completed != joined.Started {
			return worker.Permanent(fmt.Errorf("joined %+v", joined))
		}
		return err
	}
}

func states(env *testutil.Env, kind *worker.Kind[task]) map[worker.State]int {
	counts := map[worker.State]int{}
	for _, job := range testutil.Enqueued(env, kind) {
		counts[job.State]++
	}
	return counts
}

func TestARestartedFamilyIsNotDroppedAsTwinsOfTheOldOne(t *testing.T) {
	for name, option := range map[string][]worker.KindOption{
		"unique":    {worker.Unique(worker.UntilEnded)},
		"discarded": {worker.LimitPer(1, "company"), worker.DiscardOnConflict()},
	} {
		t.Run(name, func(t *testing.T) {
			onPartitions(t, func(t *testing.T, env *testutil.Env) {
				top, middle := worker.Define[task]("top"), worker.Define[task]("middle", option...)
				leaf := worker.Define[task]("leaf", append(option, worker.Queue("leaves"))...)
				top.Handle(env.Worker, fanOut(middle, 30))
				middle.Handle(env.Worker, fanOut(leaf, 0))
				var ran []int
				record(env, leaf, &ran)
				must(t, env.Client.PauseQueue(t.Context(), "leaves"))
				id := enqueue(t, env.Client, top, task{N: 2})
				env.Drain()
				must(t, env.Client.Pause(t.Context(), id))
				must(t, env.Client.Restart(t.Context(), id))

				// The old family's cancel is held back until the new one has been started.
				rdb, held := store.Of(env.Client).Redis, map[string]map[string]string{}
				for _, key := range rdb.Keys(t.Context(), "*:cascades").Val() {
					held[key] = rdb.HGetAll(t.Context(), key).Val()
					rdb.Del(t.Context(), key)
				}
				env.Drain()
				for key, cascades := range held {
					rdb.HSet(t.Context(), key, cascades)
				}
				env.Drain()
				must(t, env.Client.ResumeQueue(t.Context(), "leaves"))
				if env.Drain(); len(ran) != 60 || env.Status(id).State != worker.Completed {
					t.Fatalf("%d of 60 leaves ran, and the parent is %+v", len(ran), env.Status(id))
				}
			})
		})
	}
}

func TestANewTwinWaitsForTheRunningOneThatItReplaces(t *testing.T) {
	live(t, func(t *testing.T, c *worker.Client) {
		parent, child := worker.Define[task]("parent"), worker.Define[task]("child", worker.Unique(worker.UntilEnded))
		var runs, running atomic.Int32
		began, proceed := make(chan struct{}), make(chan struct{})
		w := worker.New(c, worker.Config{Logger: quiet})
		parent.Handle(w, fanOut(child, 0))
		child.Handle(w, func(ctx context.Context, job *taskJob) error {
			defer running.Add(-1)
			if running.Add(1) > 1 {
				t.Error("twins ran at once")
			}
			if runs.Add(1) == 1 {
				close(began)
				<-proceed
			}
			return job.Boundary(ctx)
		})
		launch(t, w)
		id := enqueue(t, c, parent, task{N: 1})
		receive(t, began)
		reach(t, c, id, worker.Waiting)
		must(t, c.Pause(t.Context(), id))
		must(t, c.Restart(t.Context(), id))
		eventually(t, "the new child waits", func() bool {
			page, err := admin.New(c).Jobs(t.Context(), admin.Filter{State: worker.Scheduled}, "", 1)
			return err == nil && len(page.Jobs) == 1
		})
		close(proceed)
		if reach(t, c, id, worker.Completed); runs.Load() != 2 {
			t.Errorf("the child ran %d times", runs.Load())
		}
	})
}

func TestAParentReachesTheChildrenOfItsDeadChild(t *testing.T) {
	onPartitions(t, func(t *testing.T, env *testutil.Env) {
		top, middle, leaf := worker.Define[task]("top"), worker.Define[task]("middle"), worker.Define[task]("leaf", worker.Queue("leaves"))
		top.Handle(env.Worker, fanOut(middle, 3))
		middle.Handle(env.Worker, func(ctx context.Context, job *taskJob) error {
			_, err := iteration.FanOut(ctx, job, "leaves", iteration.Range(1, 3), func(_ context.Context, i int64) (worker.Child, error) {
				if i == 3 && job.Args.Company == "/1" {
					return worker.Child{}, worker.Permanent(errors.New("no"))
				}
				return leaf.Child(task{}), nil
			})
			return err
		})
		id := enqueue(t, env.Client, top, task{N: 2})
		for _, step := range []struct {
			act  func(context.Context, string) error
			want string
		}{
			{env.Client.Pause, "map[paused:5]"}, {env.Client.Resume, "map[ready:5]"}, {env.Client.Cancel, "map[]"},
		} {
			env.Drain()
			must(t, step.act(t.Context(), id))
			if env.Drain(); fmt.Sprint(states(env, leaf)) != step.want {
				t.Fatalf("the leaves are %v, want %s", states(env, leaf), step.want)
			}
		}
	})
}

func TestResumingAParentLeavesAChildThatWasPausedOnItsOwn(t *testing.T) {
	onPartitions(t, func(t *testing.T, env *testutil.Env) {
		parent, child := worker.Define[task]("parent"), worker.Define[task]("child", worker.Queue("unserved"))
		parent.Handle(env.Worker, fanOut(child, 0))
		id := enqueue(t, env.Client, parent, task{N: 3})
		env.Drain()
		children := testutil.Enqueued(env, child)
		must(t, env.Client.Pause(t.Context(), children[0].ID))
		must(t, env.Client.Pause(t.Context(), id))
		env.Drain()
		must(t, env.Client.Pause(t.Context(), children[1].ID))
		must(t, env.Client.Resume(t.Context(), id))
		if env.Drain(); env.Status(children[2].ID).State != worker.Ready || states(env, child)[worker.Paused] != 2 {
			t.Fatalf("the children are %v", states(env, child))
		}

		must(t, env.Client.Resume(t.Context(), children[0].ID))
		must(t, env.Client.Pause(t.Context(), id))
		env.Drain()
		must(t, env.Client.Resume(t.Context(), id))
		if env.Drain(); env.Status(children[1].ID).State != worker.Paused || states(env, child)[worker.Ready] != 2 {
			t.Fatalf("later the children are %v", states(env, child))
		}
	})
}

func TestChildrenInheritTagsSecretsAndHeaders(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		top, middle := worker.Define[task]("top", worker.Secret("text")), worker.Define[task]("middle")
		leaf := worker.Define[task]("leaf", worker.Queue("unserved"), worker.LimitPer(1, "text"))
		var tags []string
		for i := range 16 {
			tags = append(tags, fmt.Sprint("tag", i))
		}
		top.Handle(env.Worker, fanOut(middle, 1, worker.Tags("own", "tag0"), worker.Header("locale", "de")))
		middle.Handle(env.Worker, fanOut(leaf, 0))
		enqueue(t, env.Client, top, task{N: 1, Text: "hunter2"}, worker.Tags(tags...), worker.Header("locale", "en"), worker.Header("tenant", "acme"))
		env.Drain()

		got := testutil.Enqueued(env, leaf)[0]
		if !slices.Equal(got.Tags, append(tags, "own")) || fmt.Sprint(got.Headers) != "map[locale:de tenant:acme]" {
			t.Errorf("got %+v", got)
		}
		leaf.Handle(env.Worker, succeed)
		must(t, env.Client.PauseQueue(t.Context(), "unserved"))
		env.Drain()
		page, err := admin.New(env.Client).Jobs(t.Context(), admin.Filter{Tag: "tag7"}, "", 10)
		must(t, err)
		limits, _, err := admin.New(env.Client).Limits(t.Context(), 0, 10)
		must(t, err)
		shown := fmt.Sprint(limits)
		for _, job := range page.Jobs {
			shown += string(job.Args)
		}
		if len(page.Jobs) != 3 || len(limits) != 1 || strings.Contains(shown, "hunter2") {
			t.Errorf("%d jobs show %s", len(page.Jobs), shown)
		}
	})
}

func TestNoRestartAlsoHoldsForEveryAncestor(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		top, middle, pay := worker.Define[task]("top"), worker.Define[task]("middle"), worker.Define[task]("pay", worker.NoRestart(), kept)
		top.Handle(env.Worker, fanOut(middle, 1))
		middle.Handle(env.Worker, fanOut(pay, 0))
		pay.Handle(env.Worker, succeed)
		ids := []string{enqueue(t, env.Client, top, task{N: 1}), enqueue(t, env.Client, pay, task{})}
		env.Advance(time.Second)
		env.Drain()
		for _, id := range ids {
			wantError(t, env.Client.Restart(t.Context(), id), "must never run twice")
		}
	})
}
