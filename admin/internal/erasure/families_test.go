package erasure_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

// A drill is a real Redis with a worker and a clock that the test drives.
type drill struct {
	*testutil.Env
	site *site
}

func eachDrill(t *testing.T, test func(*testing.T, drill)) {
	for _, partitions := range []int{1, 12} {
		t.Run(fmt.Sprint(partitions, " partitions"), func(t *testing.T) {
			rdb, config := redistest.Real(t).Client(t), worker.Config{Logger: slog.New(slog.DiscardHandler)}
			env := testutil.New(t, testutil.WithRedis(rdb), testutil.WithConfig(config, worker.Partitions(partitions)))
			test(t, drill{env, &site{T: t, nodes: []*redis.Client{rdb}, client: env.Client}})
		})
	}
}

// pass lets time go by, with all the work that is due before and after.
func (d drill) pass(length time.Duration) {
	d.Drain()
	d.Advance(length)
	d.Drain()
}

func (d drill) delete(id string) {
	must.OK(d.site, d.Client.Delete(d.site.Context(), id))
	d.pass(time.Minute)
}

func (d drill) erase(e admin.Erasure) {
	must.Get(admin.New(d.Client).Erase(d.site.Context(), e))
}

func (d drill) expectNowhere(marker string) {
	d.site.Helper()
	if keys := d.site.searchRedis(marker); keys != nil {
		d.site.Errorf("%s is left in %q", marker, keys)
	}
}

func sleep(ctx context.Context, j *job) error { return iteration.Sleep(ctx, j, "rest", time.Hour) }

func TestErasingATenantTakesItsLimitKeyFromADescendantOfAnother(t *testing.T) {
	eachDrill(t, func(t *testing.T, d drill) {
		holder := worker.Define[args]("holder", tenant, worker.LimitPer(1, "note"))
		holder.Handle(d.Worker, func(ctx context.Context, j *job) error { return fanOut(ctx, j, awaits.Child(args{Company: stayer})) })
		awaits.Handle(d.Worker, sleep)
		d.site.enqueue(holder, leaver)
		d.Drain()
		d.erase(admin.Erasure{Tenant: leaver})
		d.expectNowhere(leaver)
	})
}

func TestDeletingATenantsChildSparesItsDescendantsOfOtherTenants(t *testing.T) {
	eachDrill(t, func(t *testing.T, d drill) {
		top, kept := worker.Define[args]("top", tenant), worker.Define[args]("kept", tenant, worker.Keep(time.Hour))
		var branches, leaves []string
		top.Handle(d.Worker, func(ctx context.Context, j *job) error { return fanOut(ctx, j, branch.Child(j.Args)) })
		branch.Handle(d.Worker, func(ctx context.Context, j *job) error {
			branches = append(branches, j.ID)
			return fanOut(ctx, j, slices.Repeat([]worker.Child{kept.Child(args{Company: stayer})}, 24)...)
		})
		kept.Handle(d.Worker, func(_ context.Context, j *job) error {
			leaves = append(leaves, j.ID)
			return nil
		})
		d.site.enqueue(top, leaver)
		d.Drain()
		unrelated := d.site.enqueue(top, "other")
		d.Drain()
		d.delete(branches[0])
		d.delete(unrelated) // which has every job looked at again
		for _, id := range leaves {
			if _, err := d.Client.Status(t.Context(), id); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestErasingATenantWhoseTopJobIsRunningSparesOtherTenants(t *testing.T) {
	s := newSite(t, false, sqldb.SQLite)
	w, kept := s.newWorker(), worker.Define[args]("kept", tenant, worker.Keep(time.Hour))
	leaves, joined, released := make(chan string, 1), make(chan struct{}), make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	kept.Handle(w, func(_ context.Context, j *job) error {
		leaves <- j.ID
		return nil
	})
	branch.Handle(w, func(ctx context.Context, j *job) error { return fanOut(ctx, j, kept.Child(args{Company: stayer})) })
	parent.Handle(w, func(ctx context.Context, j *job) error {
		err := fanOut(ctx, j, branch.Child(j.Args))
		if err == nil {
			close(joined)
			<-released
		}
		return err
	})
	s.start(w)
	t.Cleanup(release)
	s.enqueue(parent, leaver)
	<-joined
	must.Get(s.admin.Erase(t.Context(), admin.Erasure{Tenant: leaver, Waiting: func([]string) {
		s.eventually(func() error {
			if slices.ContainsFunc(s.searchRedis(leaver), func(key string) bool { return strings.Contains(key, ":items:") }) {
				return errors.New("the parent still lists its child's arguments")
			}
			return nil
		})
		release()
	}}))
	if _, err := s.client.Status(t.Context(), <-leaves); err != nil {
		t.Errorf("the other tenant's job: %v", err)
	}
}

func TestDeletingAChildThatWasNotKeptTakesItsArgumentsFromItsParent(t *testing.T) {
	eachDrill(t, func(t *testing.T, d drill) {
		var child string
		branch.Handle(d.Worker, func(_ context.Context, j *job) error {
			child = j.ID
			return nil
		})
		parent.Handle(d.Worker, func(ctx context.Context, j *job) error { return fanOut(ctx, j, branch.Child(args{Note: leaver})) })
		id := d.site.enqueue(parent, stayer)
		d.Drain()
		d.delete(child)
		d.expectNowhere(leaver)
		if listed := must.Get(progress.Children(t.Context(), d.Client, id, "children", 0, 1))[0]; listed.State != worker.Cancelled {
			t.Errorf("it is listed as %s", listed.State)
		}
	})
}

func TestDeletingAJobTakesTheErrorOfAFinaliserThatHasSinceCompleted(t *testing.T) {
	s := newSite(t, false, sqldb.SQLite)
	mail := worker.Define[worker.Ended[args]]("mail", worker.Backoff(func(int) time.Duration { return 0 }))
	w, kept := s.newWorker(), worker.Define[args]("kept", worker.Finally(mail), worker.Keep(time.Hour))
	kept.Handle(w, func(context.Context, *job) error { return nil })
	mail.Handle(w, func(_ context.Context, j *worker.Job[worker.Ended[args]]) error {
		if j.Attempt == 1 {
			return errors.New("cannot mail " + j.Args.Args.Note)
		}
		return nil
	})
	s.start(w)
	id := s.enqueue(kept, leaver)
	s.awaitMarkerIn(leaver, "stats:incidents")
	must.Get(s.client.Wait(t.Context(), id+"-1"))
	must.OK(t, s.client.Delete(t.Context(), id))
	s.eventually(func() error { return s.expectNowhere(leaver) })
}
