package worker_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

// drainBeforeCascades holds back an old family's cancel until the new one has been started.
func drainBeforeCascades(t *testing.T, env *testutil.Env) {
	rdb, held := bridge.Store(env.Client).Redis, map[string]map[string]string{}
	for _, key := range rdb.Keys(t.Context(), "*:cascades").Val() {
		held[key] = rdb.HGetAll(t.Context(), key).Val()
		rdb.Del(t.Context(), key)
	}
	env.Drain()
	for key, cascades := range held {
		rdb.HSet(t.Context(), key, cascades)
	}
	env.Drain()
}

// pausedFamily starts a parent whose children wait in the queue "leaves", and pauses it.
func pausedFamily(t *testing.T, env *testutil.Env, parent *worker.Kind[task], children int) (id string) {
	must.OK(t, env.Client.PauseQueue(t.Context(), "leaves"))
	id = enqueue(t, env.Client, parent, task{N: children}, worker.Tags("acme"))
	env.Drain()
	must.OK(t, env.Client.Pause(t.Context(), id))
	return id
}

func TestARestartedFamilyIsNotDroppedAsTwinsOfTheOldOne(t *testing.T) {
	t.Parallel()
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
				id := pausedFamily(t, env, top, 2)
				must.OK(t, env.Client.Restart(t.Context(), id))
				drainBeforeCascades(t, env)
				must.OK(t, env.Client.ResumeQueue(t.Context(), "leaves"))
				if env.Drain(); len(ran) != 60 || env.Status(id).State != worker.Completed {
					t.Fatalf("%d of 60 leaves ran, and the parent is %+v", len(ran), env.Status(id))
				}
			})
		})
	}
}

func TestNewChildrenTakeTheKeysAndSlotsOfOldOnesThatNeverRan(t *testing.T) {
	t.Parallel()
	for name, drain := range map[string]func(*testing.T, *testutil.Env){
		"before the cancel": drainBeforeCascades,
		"after it":          func(_ *testing.T, env *testutil.Env) { env.Drain() },
	} {
		t.Run(name, func(t *testing.T) {
			onPartitions(t, func(t *testing.T, env *testutil.Env) {
				top := worker.Define[task]("top")
				leaf := worker.Define[task]("leaf", worker.Queue("leaves"), worker.LimitPer(3), worker.DiscardOnConflict())
				keyed := worker.Define[task]("keyed", worker.Queue("leaves"))
				top.Handle(env.Worker, func(ctx context.Context, job *taskJob) error {
					_, err := iteration.FanOut(ctx, job, "children", iteration.Range(1, 6), func(_ context.Context, i int64) (worker.Child, error) {
						if i <= 3 {
							return leaf.Child(task{N: int(i)}), nil
						}
						return keyed.Child(task{N: int(i)}, worker.IdempotencyKey(fmt.Sprint(i), time.Hour)), nil
					})
					return err
				})
				var ran []int
				record(env, leaf, &ran)
				record(env, keyed, &ran)
				id := pausedFamily(t, env, top, 0)
				must.OK(t, env.Client.Restart(t.Context(), id))
				drain(t, env)
				must.OK(t, env.Client.ResumeQueue(t.Context(), "leaves"))
				if env.Drain(); len(ran) != 6 {
					t.Fatalf("ran %v", ran)
				}

				must.OK(t, env.Client.Restart(t.Context(), id))
				if env.Drain(); len(ran) != 9 {
					t.Errorf("a second restart must run only those without a key: %v", ran)
				}
			})
		})
	}
}

func TestANewTwinWaitsForTheRunningOneThatItReplaces(t *testing.T) {
	t.Parallel()
	for name, actions := range map[string][]admin.Action{
		"left alone":              nil,
		"paused and resumed":      {admin.Pause, admin.Resume},
		"restarted again":         {admin.Pause, admin.Restart},
		"cancelled and restarted": {admin.Cancel, admin.Restart},
	} {
		t.Run(name, func(t *testing.T) {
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
				must.OK(t, c.Pause(t.Context(), id))
				for _, action := range append([]admin.Action{admin.Restart}, actions...) {
					must.OK(t, admin.New(c).Act(t.Context(), action, id))
					waiting := 0
					if action == admin.Restart || action == admin.Resume {
						reach(t, c, id, worker.Waiting)
						waiting = 1
					}
					must.Eventually(t, fmt.Sprint(waiting, " new children wait after ", action), func() bool {
						page, err := admin.New(c).Jobs(t.Context(), admin.Filter{State: worker.Scheduled}, "", 2)
						return err == nil && len(page.Jobs) == waiting
					})
				}
				close(proceed)
				if reach(t, c, id, worker.Completed); runs.Load() != 2 {
					t.Errorf("the child ran %d times", runs.Load())
				}
			})
		})
	}
}

func TestAChildThatIsRestartedAloneIsNoLongerCancelledWithItsFamily(t *testing.T) {
	onPartitions(t, func(t *testing.T, env *testutil.Env) {
		top, leaf := worker.Define[task]("top"), worker.Define[task]("leaf", worker.Unique(worker.UntilEnded))
		top.Handle(env.Worker, fanOut(leaf, 0))
		id := enqueue(t, env.Client, top, task{N: 1})
		env.Drain()
		child := testutil.Enqueued(env, leaf)[0]
		must.OK(t, env.Client.Cancel(t.Context(), id))
		env.Drain()
		must.OK(t, env.Client.Restart(t.Context(), child.ID))
		if _, err := leaf.Enqueue(t.Context(), env.Client, child.Args); !errors.As(err, new(*worker.DuplicateError)) {
			t.Errorf("its twin: %v", err)
		}
	})
}

func TestRestartingByTagRunsNeitherReplacedChildrenNorOldFinalisers(t *testing.T) {
	onPartitions(t, func(t *testing.T, env *testutil.Env) {
		finaliser := worker.Define[worker.Ended[task]]("finaliser", kept)
		top, leaf := worker.Define[task]("top", worker.Finally(finaliser)), worker.Define[task]("leaf", worker.Queue("leaves"))
		var ran []int
		ends := 0
		top.Handle(env.Worker, fanOut(leaf, 0))
		record(env, leaf, &ran)
		finaliser.Handle(env.Worker, func(context.Context, *worker.Job[worker.Ended[task]]) error { ends++; return nil })
		restartAll := func() {
			_, err := admin.New(env.Client).ActOnAll(t.Context(), admin.Restart, admin.Filter{Tag: "acme"})
			must.OK(t, err)
			env.Drain()
		}
		pausedFamily(t, env, top, 5)
		restartAll()
		restartAll()
		must.OK(t, env.Client.ResumeQueue(t.Context(), "leaves"))
		if env.Drain(); len(ran) != 5 {
			t.Fatalf("%d leaves ran, of 5", len(ran))
		}
		if restartAll(); ends != 2 {
			t.Errorf("%d finalisers ran for 2 ends", ends)
		}
	})
}

func TestNoRestartHoldsThroughAChildThatWasRetriedLate(t *testing.T) {
	onPartitions(t, func(t *testing.T, env *testutil.Env) {
		top, middle, pay := worker.Define[task]("top"), worker.Define[task]("middle"), worker.Define[task]("pay", worker.NoRestart())
		top.Handle(env.Worker, fanOut(middle, 1))
		pay.Handle(env.Worker, succeed)
		var dead string
		middle.Handle(env.Worker, func(ctx context.Context, job *taskJob) error {
			if dead == "" {
				dead = job.ID
				return worker.Permanent(errors.New("not yet"))
			}
			return fanOut(pay, 0)(ctx, job)
		})
		id := enqueue(t, env.Client, top, task{N: 1})
		env.Drain()
		must.OK(t, env.Client.Retry(t.Context(), dead))
		env.Drain()
		if err := env.Client.Restart(t.Context(), id); !errors.Is(err, worker.ErrWrongState) {
			t.Errorf("restarting the top: %v", err)
		}
	})
}
