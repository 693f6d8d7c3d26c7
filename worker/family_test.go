package worker_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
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
			must.OK(t, step.act(t.Context(), id))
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
		must.OK(t, env.Client.Pause(t.Context(), children[0].ID))
		must.OK(t, env.Client.Pause(t.Context(), id))
		env.Drain()
		must.OK(t, env.Client.Pause(t.Context(), children[1].ID))
		must.OK(t, env.Client.Resume(t.Context(), id))
		if env.Drain(); env.Status(children[2].ID).State != worker.Ready || states(env, child)[worker.Paused] != 2 {
			t.Fatalf("the children are %v", states(env, child))
		}

		must.OK(t, env.Client.Resume(t.Context(), children[0].ID))
		must.OK(t, env.Client.Pause(t.Context(), id))
		env.Drain()
		must.OK(t, env.Client.Resume(t.Context(), id))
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
		must.OK(t, env.Client.PauseQueue(t.Context(), "unserved"))
		env.Drain()
		page, err := admin.New(env.Client).Jobs(t.Context(), admin.Filter{Tag: "tag7"}, "", 10)
		must.OK(t, err)
		limits, _, err := admin.New(env.Client).Limits(t.Context(), 0, 10)
		must.OK(t, err)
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

func TestACancelPassesThroughACompletedJobToItsDeadChild(t *testing.T) {
	for _, action := range []admin.Action{admin.Cancel, admin.Delete} {
		t.Run(string(action), func(t *testing.T) {
			onPartitions(t, func(t *testing.T, env *testutil.Env) {
				root, lenient, dying, leaf := worker.Define[task]("root"), worker.Define[task]("lenient"), worker.Define[task]("dying"), worker.Define[task]("leaf")
				start := func(kinds ...*worker.Kind[task]) func(context.Context, *taskJob) error {
					return func(ctx context.Context, job *taskJob) error {
						_, err := iteration.FanOut(ctx, job, "children", iteration.Range(0, int64(len(kinds)-1)), func(_ context.Context, i int64) (worker.Child, error) {
							if kinds[i] == nil {
								return worker.Child{}, worker.Permanent(errors.New("no more"))
							}
							return kinds[i].Child(task{}), nil
						})
						return err
					}
				}
				root.Handle(env.Worker, start(lenient, leaf))
				lenient.Handle(env.Worker, start(dying))
				dying.Handle(env.Worker, start(leaf, leaf, nil))
				id := enqueue(t, env.Client, map[admin.Action]*worker.Kind[task]{admin.Cancel: root, admin.Delete: lenient}[action], task{})
				if env.Drain(); len(states(env, leaf)) == 0 {
					t.Fatal("no leaf was started")
				}
				must.OK(t, admin.New(env.Client).Act(t.Context(), action, id))
				if env.Drain(); len(states(env, leaf)) > 0 {
					t.Errorf("leaves are left: %v", states(env, leaf))
				}
			})
		})
	}
}

func TestAnInheritedTagDoesNotShowTheParentsSecret(t *testing.T) {
	env := testutil.New(t)
	top, leaf := worker.Define[task]("top", worker.Secret("text")), worker.Define[struct{}]("leaf")
	top.Handle(env.Worker, func(ctx context.Context, job *taskJob) error {
		_, err := iteration.FanOut(ctx, job, "children", iteration.Range(1, 1), func(context.Context, int64) (worker.Child, error) {
			return leaf.Child(struct{}{}), nil
		})
		return err
	})
	enqueue(t, env.Client, top, task{Text: "ann@example.com"}, worker.Tags("user:ann@example.com", "eu"))
	env.Drain()
	page, err := admin.New(env.Client).Jobs(t.Context(), admin.Filter{Kind: "leaf", Tag: "user:ann@example.com"}, "", 1)
	must.OK(t, err)
	if len(page.Jobs) != 1 || !slices.Equal(page.Jobs[0].Tags, []string{admin.Redacted, "eu"}) {
		t.Errorf("shown: %+v", page.Jobs)
	}
}

// If it left, its new children could hold unique keys against those of the new family, and then be cancelled.
func TestAChildRestartedBeforeItsFamilysCancelArrivesStaysInThatFamily(t *testing.T) {
	env := testutil.New(t)
	top, middle := worker.Define[task]("top"), worker.Define[task]("middle")
	top.Handle(env.Worker, fanOut(middle, 1))
	id := enqueue(t, env.Client, top, task{N: 1})
	env.Drain()
	child := testutil.Enqueued(env, middle)[0].ID
	for _, id := range []string{id, child} {
		must.OK(t, env.Client.Pause(t.Context(), id))
		must.OK(t, env.Client.Restart(t.Context(), id))
	}
	stored := must.Get(bridge.Store(env.Client).Job(t.Context(), child))
	if line := stored.Ancestors(); len(line) != 1 || line[0].ID != id {
		t.Errorf("its ancestors are %v", line)
	}
}

func TestChildrenOfOneKindStartInTheOrderOfTheirItems(t *testing.T) {
	env := onRealRedis(t)
	parent, child := worker.Define[task]("parent"), worker.Define[task]("child")
	parent.Handle(env.Worker, func(ctx context.Context, job *taskJob) error {
		_, err := iteration.FanOut(ctx, job, "children", iteration.Range(1, 6), func(_ context.Context, i int64) (worker.Child, error) {
			return child.Child(task{N: int(i), Text: strings.Repeat("x", int(i%2)*3000)}), nil
		})
		return err
	})
	var order []int
	record(env, child, &order)
	enqueue(t, env.Client, parent, task{})
	if env.Drain(); !slices.Equal(order, []int{1, 2, 3, 4, 5, 6}) {
		t.Errorf("they ran in the order %v", order)
	}
}
