package worker_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

var byCompany = worker.Tenant("company")

func tasksOf(company string, n int) []task {
	list := tasks(n)
	for i := range list {
		list[i].Company = company
	}
	return list
}

// starts are the jobs that have run, in order.
type starts []task

func (s *starts) of(env *testutil.Env, kinds ...*worker.Kind[task]) {
	for _, kind := range kinds {
		kind.Handle(env.Worker, func(_ context.Context, job *taskJob) error {
			*s = append(*s, job.Args)
			return nil
		})
	}
}

func (s starts) companies() string {
	var names strings.Builder
	for _, t := range s {
		names.WriteString(t.Company)
	}
	return names.String()
}

func (s starts) wantOwnOrder(t *testing.T) {
	t.Helper()
	last := map[string]int{}
	for i, start := range s {
		if start.N < last[start.Company] {
			t.Fatalf("start %d is job %d of %q, after its job %d", i, start.N, start.Company, last[start.Company])
		}
		last[start.Company] = start.N
	}
}

func (s starts) wantShare(t *testing.T, company string, least, most int) {
	t.Helper()
	if n := strings.Count(s.companies(), company); n < least || n > most {
		t.Fatalf("%q has %d starts, want %d to %d: %s", company, n, least, most, s.companies())
	}
}

func TestTenantsTakeTurnsAcrossKindsByWeight(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		one, other := worker.Define[task]("one", byCompany), worker.Define[task]("other", byCompany)
		var ran starts
		ran.of(env, one, other)
		a := tasksOf("a", 100)
		enqueueMany(t, env.Client, one, a[:10])
		enqueueMany(t, env.Client, other, a[10:])
		enqueueMany(t, env.Client, other, tasksOf("b", 100), worker.Weight(2))
		enqueueMany(t, env.Client, one, tasksOf("c", 100), worker.Weight(4))
		enqueue(t, env.Client, one, task{Company: "u"}, worker.Priority(1))
		env.Drain()
		ran[:1].wantShare(t, "u", 1, 1)
		ran[1:141].wantShare(t, "a", 19, 22)
		ran[1:141].wantShare(t, "b", 38, 42)
		ran[1:141].wantShare(t, "c", 76, 82)
		ran.wantOwnOrder(t)
	})
}

func TestLateTenantNeitherWaitsForABacklogNorMakesUpForItsAbsence(t *testing.T) {
	for _, name := range []string{"a queue", "jobs with no tenant", "a shared limit", "a shared rate"} {
		t.Run(name, func(t *testing.T) {
			stepwiseOnRedis(t, func(t *testing.T, env *testutil.Env) {
				options := map[string][]worker.KindOption{
					"a shared limit": {worker.LimitPer(1)}, "a shared rate": {worker.RatePer(2, time.Minute)},
				}[name]
				early, late := worker.Define[task]("task", append(options, byCompany)...), worker.Define[task]("plain")
				var ran starts
				ran.of(env, late)
				if name != "jobs with no tenant" {
					late = early
				}
				early.Handle(env.Worker, func(ctx context.Context, job *taskJob) (err error) {
					ran = append(ran, job.Args)
					if len(ran) == 40 {
						_, err = late.EnqueueMany(ctx, env.Client, tasksOf("b", 100))
					}
					return err
				})
				// A lane that nobody serves must not hold the clock back.
				enqueue(t, env.Client, worker.Define[task]("stranded", byCompany), task{Company: "s"})
				enqueueMany(t, env.Client, early, tasksOf("a", 100))
				for range 40 {
					env.Advance(time.Minute)
					env.Drain()
				}
				ran[40:70].wantShare(t, "b", 13, 17)
				ran.wantOwnOrder(t)
			})
		})
	}
}

func TestTenantWaitsForNoTurnsOfItsCancelledJobs(t *testing.T) {
	stepwiseOnRedis(t, func(t *testing.T, env *testutil.Env) {
		kind := worker.Define[task]("task", byCompany)
		var ran starts
		ran.of(env, kind)
		enqueueMany(t, env.Client, kind, tasksOf("a", 400))
		for _, id := range enqueueMany(t, env.Client, kind, tasksOf("b", 330))[:300] {
			must.OK(t, env.Client.Cancel(t.Context(), id))
		}
		enqueue(t, env.Client, kind, task{Company: "b", N: 1000})
		env.Drain()
		ran[:90].wantShare(t, "b", 31, 31)
		ran.wantOwnOrder(t)
	})
}

func TestFamilyHasItsParentsTenantUnlessAKindNamesOne(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		tenants := map[string]string{}
		note := func(_ context.Context, job *taskJob) error {
			tenants[job.Kind] = job.Tenant
			return nil
		}
		after := worker.Define[worker.Ended[task]]("after")
		after.Handle(env.Worker, func(_ context.Context, job *worker.Job[worker.Ended[task]]) error {
			tenants[job.Kind] = job.Tenant
			return nil
		})
		heir, own := worker.Define[task]("heir"), worker.Define[task]("own", byCompany)
		heir.Handle(env.Worker, note)
		own.Handle(env.Worker, note)
		parent := worker.Define[task]("parent", byCompany, worker.Finally(after))
		parent.Handle(env.Worker, func(ctx context.Context, job *taskJob) error {
			_, err := iteration.FanOut(ctx, job, "children", iteration.Slice([]int{0, 1}), func(_ context.Context, i int) (worker.Child, error) {
				return []*worker.Kind[task]{heir, own}[i].Child(task{Company: "b"}), nil
			})
			return err
		})
		id := enqueue(t, env.Client, parent, task{Company: "a"}, worker.Tags("urgent"))
		env.Drain()
		if got := fmt.Sprint(tenants); got != "map[after:a heir:a own:b]" {
			t.Errorf("the tenants are %s", got)
		}
		if status := env.Status(id); status.Tenant != "a" || !slices.Equal(status.Tags, []string{"urgent"}) {
			t.Errorf("the parent has tenant %q and tags %q", status.Tenant, status.Tags)
		}
	})
}

func TestJobWithNoClearTenantIsRefused(t *testing.T) {
	env := testutil.New(t)
	kind, plain := worker.Define[task]("task", byCompany), worker.Define[task]("plain")
	list := worker.Define[struct{ Of []string }]("list", worker.Tenant("Of"))
	errorOf := func(_ string, err error) string { return fmt.Sprint(err) }
	for want, got := range map[string]string{
		"is empty or zero":   errorOf(kind.Enqueue(t.Context(), env.Client, task{})),
		"control character":  errorOf(kind.Enqueue(t.Context(), env.Client, task{Company: "a\nb"})),
		"a text or a number": errorOf(list.Enqueue(t.Context(), env.Client, struct{ Of []string }{[]string{"a"}})),
		"as a whole one":     errorOf(worker.Define[struct{ Of float64 }]("real", worker.Tenant("Of")).Enqueue(t.Context(), env.Client, struct{ Of float64 }{1.5})),
		"from 1 to 100":      errorOf(kind.Enqueue(t.Context(), env.Client, task{Company: "a"}, worker.Weight(0))),
		"has no tenant":      errorOf(plain.Enqueue(t.Context(), env.Client, task{}, worker.Weight(2))),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the error is %q, want %q in it", got, want)
		}
	}
}

func TestPausedTenantsJobsAreHeldAndComeBackInOrder(t *testing.T) {
	stepwiseOnRedis(t, func(t *testing.T, env *testutil.Env) {
		kind, limited := worker.Define[task]("task", byCompany), worker.Define[task]("limited", byCompany, worker.LimitPer(1))
		var ran starts
		ran.of(env, kind, limited)
		c, ctx, all := env.Client, t.Context(), tasksOf("a", 603)
		ids := enqueueMany(t, c, kind, all[:600])
		enqueueMany(t, c, limited, all[600:602])
		enqueue(t, c, kind, task{Company: "a", N: 700}, worker.After(time.Minute))
		must.OK(t, c.Pause(ctx, ids[0]))
		must.OK(t, c.PauseTenant(ctx, "a"))
		must.OK(t, c.Pause(ctx, ids[1]))
		if err := c.Resume(ctx, ids[2]); err == nil || !strings.Contains(err.Error(), "its tenant is paused") {
			t.Errorf("resuming a held job gave %v", err)
		}
		enqueue(t, c, limited, task{Company: "b"})
		later := enqueue(t, c, kind, task{Company: "a", N: 701})
		env.Advance(time.Hour)
		env.Drain()
		wantStates(t, env, []string{ids[2], later}, worker.Paused, worker.Paused)
		if got := ran.companies(); got != "b" {
			t.Fatalf("during the pause %q ran", got)
		}

		must.OK(t, c.ResumeTenant(ctx, "a"))
		env.Drain()
		ran.wantShare(t, "a", 602, 602)
		ran[:599].wantOwnOrder(t)
		wantStates(t, env, ids[:2], worker.Paused, worker.Paused)
	})
}

func TestPausingATenantStopsItsRunningJob(t *testing.T) {
	live(t, func(t *testing.T, c *worker.Client) {
		kind := worker.Define[task]("task", byCompany)
		start(t, c, worker.Config{}, kind, untilStopped)
		own, other := enqueue(t, c, kind, task{Company: "a"}), enqueue(t, c, kind, task{Company: "b"})
		reach(t, c, own, worker.Running)
		must.OK(t, c.PauseTenant(t.Context(), "a"))
		reach(t, c, own, worker.Paused)
		must.OK(t, c.ResumeTenant(t.Context(), "a"))
		reach(t, c, own, worker.Running)
		if status := reach(t, c, other, worker.Running); status.Interruptions > 0 {
			t.Error("the other tenant's job was stopped")
		}
	})
}

func TestOldestWaitIsKnownWhereTenantsTakeTurns(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		kind := worker.Define[task]("task", byCompany)
		enqueueMany(t, env.Client, kind, tasksOf("a", 3))
		env.Advance(time.Hour)
		enqueue(t, env.Client, kind, task{Company: "b"})
		census, err := bridge.Store(env.Client).Census(t.Context(), 0)
		must.OK(t, err)
		if got := census.Lanes[0].Oldest.Round(time.Minute); got != time.Hour {
			t.Errorf("the oldest job has waited %v", got)
		}
	})
}

func TestIdleTenantsLeaveNothingBehind(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		env := testutil.New(t, testutil.WithRedis(rdb))
		kind := worker.Define[task]("task", byCompany, worker.LimitPer(1))
		new(starts).of(env, kind)
		for _, company := range []string{"a", "b", "c"} {
			must.OK(t, env.Client.Cancel(t.Context(), enqueueMany(t, env.Client, kind, tasksOf(company, 3))[1]))
		}
		for range 3 {
			env.Drain()
			env.Advance(8 * 24 * time.Hour)
		}
		if keys := jobKeys(t, rdb); len(keys) > 0 {
			t.Errorf("these are left: %q", keys)
		}
	})
}

func TestTenantsJobThatWasThrottledIsClaimedBesideAnotherLane(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		rated, other := worker.Define[task]("rated", byCompany, worker.RatePer(1, time.Minute)), worker.Define[task]("other", byCompany)
		var ran starts
		ran.of(env, rated, other)
		enqueueMany(t, env.Client, rated, tasksOf("a", 2))
		enqueue(t, env.Client, other, task{Company: "b"}, worker.After(time.Minute))
		env.Drain()
		env.Advance(2 * time.Minute)
		env.Drain()
		ran.wantShare(t, "a", 2, 2)
	})
}
