package admin_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

var owned = worker.Define[task]("owned", worker.Tenant("text"), worker.MaxAttempts(1))

func (f fleet) addFor(tenant string, n int, options ...worker.EnqueueOption) []string {
	return must.Get(owned.EnqueueMany(f.t.Context(), f.client, slices.Repeat([]task{{Text: tenant}}, n), options...))
}

func (f fleet) expectCounts(tenant string, want map[worker.State]admin.Count) {
	f.t.Helper()
	if got := must.Get(f.Tenant(f.t.Context(), tenant)); !maps.Equal(got.Jobs, want) {
		f.t.Errorf("%s has %+v, want %+v", tenant, got.Jobs, want)
	}
}

func TestATenantsJobsAreListedCountedAndActedOnApartFromOthers(t *testing.T) {
	test := func(t *testing.T, f fleet) {
		const odd = ` a/b {c}*"é `
		f.handle(owned, errors.New("no"))
		dead, others := f.addFor(odd, 3, worker.Tags("t")), f.addFor(strings.TrimSpace(odd), 2, worker.Tags("t"))
		f.Drain()
		ready, later := f.addFor(odd, 9), f.addFor(odd, 2, worker.After(time.Hour), worker.Queue("slow"))
		f.add(mail, 1, worker.Tags(odd))
		for filter, want := range map[admin.Filter][]string{
			{Tenant: odd}:                     slices.Concat(dead, ready, later),
			{Tenant: odd, State: worker.Dead}: dead,
			{Tenant: odd, Tag: "t"}:           dead,
			{Tenant: odd, Queue: "slow"}:      later,
			{Tenant: odd, Search: others[0]}:  nil,
			{Tenant: "nobody"}:                nil,
		} {
			if got := f.list(filter, 4); !sameJobs(got, want) {
				t.Errorf("%+v has %d jobs, want %d", filter, len(got), len(want))
			}
		}
		f.expectCounts(odd, map[worker.State]admin.Count{worker.Dead: {N: 3}, worker.Ready: {N: 9}, worker.Scheduled: {N: 2}})
		must.Get(f.ActOnAll(t.Context(), admin.Delete, admin.Filter{Tenant: odd, State: worker.Dead}))
		if left := f.list(admin.Filter{State: worker.Dead}, 10); !sameJobs(left, others) {
			t.Errorf("the dead jobs are now %v", left)
		}
	}
	each(t, test)
	t.Run("cluster", func(t *testing.T) { test(t, newFleet(t, redistest.RealCluster(t, false).Client(t))) })
}

func TestALargeTenantsCountsAreThoseOfItsListsOrSayThatTheyAreBounds(t *testing.T) {
	f := newFleet(t, redistest.Real(t).Client(t), worker.Partitions(3))
	f.handle(owned, errors.New("no"))
	dead := f.addFor("big", 5, worker.Tags("t"))
	f.addFor("small", 5)
	f.Drain()
	ready := f.addFor("big", 5100)
	f.addFor("small", 50)
	f.expectCounts("big", map[worker.State]admin.Count{worker.Dead: {N: 5}, worker.Ready: {N: 5100}})

	slices.Reverse(dead)
	for _, filter := range []admin.Filter{{Tenant: "big", State: worker.Dead}, {Tenant: "big", Tag: "t"}} {
		first := must.Get(f.Jobs(t.Context(), filter, "", 2))
		if all := f.list(filter, 2); len(first.Jobs) != 2 || !slices.Equal(all, dead) {
			t.Errorf("%+v has %d jobs on its first page, and %v in all", filter, len(first.Jobs), all)
		}
	}

	// The list of a state is the shorter at first, and a later page keeps to the list of its cursor.
	filter := admin.Filter{Tenant: "big", State: worker.Ready}
	f.addFor("big", 5100, worker.After(time.Hour))
	page := must.Get(f.Jobs(t.Context(), filter, "", 1000))
	f.addFor("small", 5100)
	var listed []string
	for ; ; page = must.Get(f.Jobs(t.Context(), filter, page.Next, 1000)) {
		for _, job := range page.Jobs {
			listed = append(listed, job.ID)
		}
		if page.Next == "" {
			break
		}
	}
	if !sameJobs(listed, ready) {
		t.Errorf("listed %d ready jobs, want %d", len(listed), len(ready))
	}
	f.expectCounts("big", map[worker.State]admin.Count{
		worker.Dead: {N: 5}, worker.Ready: {N: 5100, AtLeast: true}, worker.Scheduled: {N: 1000, AtLeast: true},
	})
}

func TestAPausedTenantsJobsSayThatTheyAreHeld(t *testing.T) {
	each(t, func(t *testing.T, f fleet) {
		var during admin.Job
		var overview *admin.Overview
		owned.Handle(f.Worker, func(ctx context.Context, job *worker.Job[task]) error {
			_, err := iteration.Each(ctx, job, "rows", iteration.Range(1, 2), func(ctx context.Context, row int64) error {
				if overview == nil {
					must.Do(f.PauseTenant(ctx, "zenith"))
					overview = must.Get(f.Overview(ctx))
					must.Do(f.PauseTenant(ctx, "acme"))
					during = must.Get(f.Job(ctx, job.ID)).Job
					return worker.Snooze(0)
				}
				return nil
			})
			return err
		})
		id := f.addFor("acme", 1)[0]
		f.Drain()
		if want := []admin.Tenant{{Name: "zenith", Paused: true}, {Name: "acme", Slots: 1}}; !slices.Equal(overview.Tenants, want) {
			t.Errorf("the tenants were %+v", overview.Tenants)
		}
		if !during.Held || during.State != worker.Running || during.Requested != "" {
			t.Errorf("while it ran, the job was %+v", during)
		}
		if job := must.Get(f.Job(t.Context(), id)); !job.Held || slices.Contains(job.Actions(), admin.Resume) {
			t.Errorf("the job is %+v, and offers %v", job.Job, job.Actions())
		}
		if got := must.Get(f.ActOnAll(t.Context(), admin.Resume, admin.Filter{Tenant: "acme"})); got != (admin.Outcome{Refused: 1}) {
			t.Errorf("resuming its jobs came to %+v", got)
		}
		must.Do(f.ResumeTenant(t.Context(), "acme"))
		f.Drain()
		if state := f.Env.Status(id).State; state != worker.Completed {
			t.Errorf("the job is %s", state)
		}
	})
}

func TestANameThatNoTenantCanHaveIsRefused(t *testing.T) {
	f := newFleet(t, redistest.Mini(t))
	for _, name := range []string{"a\tb", "\xff", strings.Repeat("x", 201)} {
		_, listing := f.Jobs(t.Context(), admin.Filter{Tenant: name}, "", 1)
		_, counting := f.Tenant(t.Context(), name)
		for _, err := range []error{listing, counting, f.PauseTenant(t.Context(), name), f.ResumeTenant(t.Context(), name)} {
			if !errors.Is(err, admin.ErrInvalid) {
				t.Errorf("%.20q: got %v", name, err)
			}
		}
	}
}
