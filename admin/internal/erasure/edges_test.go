package erasure_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

func (s *site) eraseLeaver() (admin.Erased, error) {
	return s.admin.Erase(s.Context(), s.everywhere(admin.Erasure{Tenant: leaver}))
}

func (s *site) enqueue(kind *worker.Kind[args], marker string, options ...worker.EnqueueOption) string {
	return must.Get(kind.Enqueue(s.Context(), s.client, args{marker, marker}, options...))
}

func (s *site) startAll() (stop func()) {
	w := s.newWorker()
	s.handleAll(w)
	return s.start(w)
}

// failingFrom returns a client whose calls fail from the nth on. It is a process that dies there.
func (s *site) failingFrom(n int64) *worker.Client {
	rdb := redis.NewClient(&redis.Options{Addr: s.nodes[0].Options().Addr})
	s.Cleanup(func() { rdb.Close() })
	var calls atomic.Int64
	redistest.Fail(rdb, redistest.Always, func(redis.Cmder) bool { return calls.Add(1) >= n })
	return must.Get(worker.NewClient(rdb))
}

func TestAnErasureThatIsStoppedAgainAndAgainEndsWhole(t *testing.T) {
	s := newSite(t, false, sqldb.SQLite)
	stop := s.startAll()
	s.plant(leaver)
	s.plantGone(leaver)
	s.plantNightly()
	s.plantTasks(leaver)
	must.OK(t, s.client.PauseTenant(t.Context(), leaver))
	stop()
	s.plantPending(leaver)

	calls := int64(1)
	for ; calls < 1000; calls++ {
		if _, err := admin.New(s.failingFrom(calls)).Erase(t.Context(), s.everywhere(admin.Erasure{Tenant: leaver})); err == nil {
			break
		}
	}
	if calls < 20 || calls == 1000 {
		t.Fatalf("it ended at try %d", calls)
	}
	must.OK(t, s.expectNowhere(leaver))
}

func TestAnErasureWaitsForAJobThatIgnoresItsContextAndDropsItsLastError(t *testing.T) {
	s := newSite(t, false, sqldb.SQLite)
	w, released := s.newWorker(), make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	runs.Handle(w, func(_ context.Context, j *job) error {
		<-released
		return errors.New("too late for " + j.Args.Note)
	})
	stop := s.start(w)
	t.Cleanup(release)
	id := s.enqueue(runs, leaver)
	s.await(id, worker.Running)

	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	_, err := s.admin.Erase(ctx, admin.Erasure{Tenant: leaver, Waiting: func([]string) { giveUp() }})
	if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), id) {
		t.Fatalf("while the job runs, it returns %v", err)
	}
	must.Get(s.admin.Erase(t.Context(), admin.Erasure{Tenant: leaver, Waiting: func([]string) { release() }}))
	stop() // it sends the failures that it still has
	must.OK(t, s.expectNowhere(leaver))
}

func TestAWorkerThatFrozeInATransactionWritesNothingAfterAnErasure(t *testing.T) {
	s := newSite(t, false, sqldb.Postgres)
	s.db = sqldb.New(s.pool, sqldb.Postgres, sqldb.IdleLimit(time.Second))
	rdb := redis.NewClient(&redis.Options{Addr: s.nodes[0].Options().Addr})
	t.Cleanup(func() { rdb.Close() })
	silence := redistest.Fail(rdb, 0, redistest.Any)
	w := worker.New(must.Get(worker.NewClient(rdb)), worker.Config{Logger: s.newWorker().Logger()})
	frozen, thawed, returned := make(chan struct{}), make(chan struct{}), make(chan struct{})
	thaw := sync.OnceFunc(func() { close(thawed) })
	loads.Handle(w, func(ctx context.Context, j *job) error {
		defer close(returned)
		_, err := iteration.EachTx(context.WithoutCancel(ctx), j, "rows", s.db, iteration.Slice(rowsOf(j)), func(_ context.Context, _ *sql.Tx, row string) error {
			if strings.HasPrefix(row, "last") {
				close(frozen)
				<-thawed
			}
			return iteration.Reject(errors.New(row))
		})
		return err
	})
	stop := s.start(w)
	t.Cleanup(thaw)
	s.enqueue(loads, leaver)
	<-frozen
	silence.Arm(redistest.Always)
	s.awaitMarkerIn(leaver, "baton_row_errors")

	lapse := func([]string) { bridge.Store(s.client).Advance(time.Minute) }
	must.Get(s.admin.Erase(t.Context(), s.everywhere(admin.Erasure{Tenant: leaver, Waiting: lapse})))
	silence.Clear()
	thaw()
	<-returned
	stop()
	must.OK(t, s.expectNowhere(leaver))
}

func TestADescendantOfAnotherTenantIsCancelledAndStays(t *testing.T) {
	for _, how := range []string{"erase", "delete"} {
		s := newSite(t, false, sqldb.SQLite)
		w := s.newWorker()
		parent.Handle(w, func(ctx context.Context, j *job) error {
			return fanOut(ctx, j, limited.Child(args{stayer, stayer}), limited.Child(j.Args))
		})
		s.start(w)
		id := s.enqueue(parent, leaver)
		s.awaitMarkerIn(stayer, ":holders:")
		child := must.Get(s.admin.Jobs(t.Context(), admin.Filter{Tenant: stayer}, "", 1)).Jobs[0].ID
		if how == "erase" {
			must.Get(s.eraseLeaver())
		} else {
			must.OK(t, s.client.Delete(t.Context(), id))
		}
		s.eventually(func() error { return s.expectNowhere(leaver) })
		s.await(child, worker.Cancelled)
		s.await(child+"-1", worker.Ready) // its finaliser
	}
}

func TestAParentThatStaysGoesOnWithoutItsErasedChildren(t *testing.T) {
	s := newSite(t, false, sqldb.SQLite)
	w := s.newWorker()
	nightly.Handle(w, func(ctx context.Context, j *worker.Job[struct{}]) error {
		joined, err := iteration.FanOut(ctx, j, "children", iteration.Range(1, 300),
			func(context.Context, int64) (worker.Child, error) { return limited.Child(args{leaver, leaver}), nil })
		return errors.Join(err, worker.SetResult(j, joined.Cancelled))
	})
	s.start(w)
	id := must.Get(nightly.Enqueue(t.Context(), s.client, struct{}{}))
	s.await(id, worker.Waiting)
	must.Get(s.eraseLeaver())
	must.OK(t, s.expectNowhere(leaver))
	if cancelled := must.Get(worker.ResultOf[int](must.Get(s.client.Wait(t.Context(), id)))); cancelled != 300 {
		t.Errorf("it counts %d children as cancelled", cancelled)
	}
}

func TestIdempotencyKeysAndRateLimitsOutlastAnErasure(t *testing.T) {
	s := newSite(t, false, sqldb.SQLite)
	s.startAll()
	key := worker.IdempotencyKey("pay "+leaver, time.Hour)
	s.await(s.enqueue(rated, leaver, key), worker.Completed)
	must.Get(s.eraseLeaver())
	must.OK(t, s.expectNowhere(leaver))

	_, err := rated.Enqueue(t.Context(), s.client, args{leaver, leaver}, key)
	if _, duplicate := errors.AsType[*worker.DuplicateError](err); !duplicate {
		t.Errorf("paying again returns %v", err)
	}
	s.await(s.enqueue(rated, leaver), worker.Throttled)
	back := s.enqueue(reports, leaver) // a tenant that comes back is as any other
	s.await(back+"-1", worker.Ready)
}

func TestAnErasureListsTheDatabaseAndStoreThatItWasNotGivenAndALaterOneReachesThem(t *testing.T) {
	s := newSite(t, false, sqldb.SQLite)
	stop := s.startAll()
	s.await(s.enqueue(loads, leaver), worker.Dead)
	s.await(s.enqueue(exports, leaver), worker.Dead)
	stop()
	places := s.search(leaver)
	dry := must.Get(s.admin.Erase(t.Context(), s.everywhere(admin.Erasure{Tenant: leaver, DryRun: true})))
	if dry.Jobs != 2 || len(dry.Exports) != 1 || !slices.Equal(s.search(leaver), places) {
		t.Errorf("a dry run finds %+v, or has changed something", dry)
	}

	unreached := fmt.Sprint(must.Get(s.admin.Erase(t.Context(), admin.Erasure{Tenant: leaver})).Unreached)
	if !strings.Contains(unreached, "no database was given") || !strings.Contains(unreached, s.dir) {
		t.Errorf("it lists %s", unreached)
	}
	s.awaitMarkerIn(leaver, "baton_row_errors", ".baton/")
	must.Get(s.eraseLeaver())
	must.OK(t, s.expectNowhere(leaver))
}

func TestAnErasureWorksInSlicesOnAFullRedis(t *testing.T) {
	const jobs = 3000
	s := newSite(t, false, sqldb.SQLite)
	must.Get(dies.EnqueueMany(t.Context(), s.client, slices.Repeat([]args{{leaver, leaver}}, jobs)))
	must.OK(t, s.nodes[0].ConfigSet(t.Context(), "maxmemory", "1").Err())
	var scripts atomic.Int64
	redistest.Fail(s.rdb, redistest.Always, func(cmd redis.Cmder) bool {
		if redistest.Scripts(cmd) {
			scripts.Add(1)
		}
		return false
	})
	if erased := must.Get(s.eraseLeaver()); erased.Jobs != jobs || scripts.Load() < jobs/100 {
		t.Errorf("it erased %d jobs in %d scripts", erased.Jobs, scripts.Load())
	}
	must.OK(t, s.expectNowhere(leaver))
}

func TestAnErasureTakesExactlyOneSubject(t *testing.T) {
	s := newSite(t, false, sqldb.SQLite)
	for _, e := range []admin.Erasure{{}, {Tenant: "a", Tag: "b"}, {Tag: "tenant\ta"}, {Tag: "a", Databases: []sqldb.AnyDB{nil}}} {
		if _, err := s.admin.Erase(t.Context(), e); !errors.Is(err, admin.ErrInvalid) {
			t.Errorf("%+v returns %v", e, err)
		}
	}
}

func TestAnErasureFindsAJobThatAFailedScriptLeftUnlisted(t *testing.T) {
	s := newSite(t, false, sqldb.SQLite)
	s.enqueue(dies, leaver)
	index := bridge.Store(s.client).Partitions[0].Key("tag:tenant\t" + leaver)
	if must.Get(s.rdb.Del(t.Context(), index).Result()) != 1 {
		t.Fatal("the job was not listed")
	}
	must.Get(s.eraseLeaver())
	must.OK(t, s.expectNowhere(leaver))
}
