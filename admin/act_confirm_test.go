package admin_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

func (f fleet) confirms(action admin.Action, s admin.Selection, want admin.Outcome) {
	f.t.Helper()
	if got, err := f.Confirm(f.t.Context(), action, s.ID); got != want || err != nil {
		f.t.Errorf("%s: got %+v, %v, want %+v", action, got, err, want)
	}
}

func (f fleet) expect(state worker.State, ids ...string) {
	f.t.Helper()
	for _, id := range ids {
		if got := f.Env.Status(id).State; got != state {
			f.t.Fatalf("job %s is %s, want %s", id, got, state)
		}
	}
}

func TestJobsThatDieAfterTheQuestionAreNotDeleted(t *testing.T) {
	each(t, func(t *testing.T, f fleet) {
		f.handle(doomed, errors.New("timeout"))
		f.add(doomed, 3, worker.Tags("acme"))
		f.Drain()
		var selections []admin.Selection
		for _, filter := range []admin.Filter{{State: worker.Dead}, {Tag: "acme"}, {Search: "timeout"}} {
			s := must.Get(f.Select(t.Context(), admin.Delete, filter))
			if s.Jobs != 3 || len(s.Sample) != 3 {
				t.Errorf("%+v selects %+v", filter, s)
			}
			selections = append(selections, s)
		}
		later := f.add(doomed, 40, worker.Tags("acme"))
		f.Drain()
		f.confirms(admin.Delete, selections[0], admin.Outcome{Applied: 3})
		f.confirms(admin.Delete, selections[0], admin.Outcome{Applied: 3})
		f.confirms(admin.Delete, selections[1], admin.Outcome{Refused: 3})
		if left := f.list(admin.Filter{}, 100); !sameJobs(left, later) {
			t.Errorf("%d jobs are left, want %d", len(left), len(later))
		}
	})
}

func TestTwoPeopleWhoSkipTheSameRowSkipOnlyThatRow(t *testing.T) {
	for state, attempts := range map[worker.State]int{worker.Dead: 1, worker.Retrying: 25} {
		f := newFleet(t, redistest.Mini(t))
		kind := worker.Define[task]("import", worker.MaxAttempts(attempts), worker.Backoff(func(int) time.Duration { return time.Hour }))
		kind.Handle(f.Worker, func(ctx context.Context, job *worker.Job[task]) error {
			_, err := iteration.Each(ctx, job, "rows", iteration.Range(1, 200), func(_ context.Context, row int64) error {
				if row == 58 || row == 121 {
					return errors.New("no")
				}
				return nil
			})
			return err
		})
		id := f.add(kind, 1)[0]
		f.Drain()
		first, second := must.Get(f.SelectJob(t.Context(), admin.Skip, id)), must.Get(f.SelectJob(t.Context(), admin.Skip, id))
		f.Advance(2 * time.Minute)
		if state == worker.Retrying {
			must.Do(f.Act(t.Context(), admin.RunNow, id)) // it fails on the same row, which is still what was confirmed
			f.Drain()
		}
		f.confirms(admin.Skip, first, admin.Outcome{Applied: 1})
		f.Drain()
		f.confirms(admin.Skip, first, admin.Outcome{Applied: 1})
		f.confirms(admin.Skip, second, admin.Outcome{Refused: 1})
		f.Drain()
		f.Expect(id, state, 119, 1)
	}
}

func TestAJobThatChangedAfterTheQuestionIsLeftAlone(t *testing.T) {
	f := newFleet(t, redistest.Mini(t))
	f.handle(doomed, errors.New("no"))
	ctx := t.Context()
	for name, c := range map[string]struct {
		dead      bool // when it is shown, or else ready
		meanwhile admin.Action
		runs      bool // after that
		action    admin.Action
		applies   bool
	}{
		"dead, and died again":      {true, admin.Retry, true, admin.Delete, false},
		"dead, and retried":         {true, admin.Retry, false, admin.Cancel, false},
		"dead, and retried already": {true, admin.Retry, true, admin.Retry, false},
		"dead, and restarted":       {true, admin.Restart, true, admin.Restart, false},
		"dead, and cancelled":       {true, admin.Cancel, false, admin.Delete, false},
		"live, and died":            {false, "", true, admin.Delete, false},
		"live, and paused":          {false, admin.Pause, false, admin.Delete, true},
		"live, and still live":      {false, admin.Pause, false, admin.Cancel, true},
	} {
		id := f.add(doomed, 1)[0]
		if c.dead {
			f.Drain()
		}
		s := must.Get(f.SelectJob(ctx, c.action, id))
		if c.meanwhile != "" {
			must.Do(f.Act(ctx, c.meanwhile, id))
		}
		if c.runs {
			f.Drain()
		}
		before := must.Get(f.Job(ctx, id))
		outcome := must.Get(f.Confirm(ctx, c.action, s.ID))
		after, err := f.Job(ctx, id)
		changed := err != nil || len(after.Timeline) != len(before.Timeline)
		if changed != c.applies || (outcome.Applied == 1) != c.applies {
			t.Errorf("%s: %s gave %+v, and changed the job: %v", name, c.action, outcome, changed)
		}
	}
}

func TestAConfirmationAppliesOnceHoweverItIsSent(t *testing.T) {
	rdb := redistest.Real(t).Client(t)
	applying := redistest.Containing(`[{"id":`)
	lost, repeated := redistest.LoseReply(rdb, 0, applying), redistest.Repeat(rdb, 0, redistest.Scripts)
	f := newFleet(t, rdb, worker.Partitions(3))
	ids := f.add(mail, 2200)
	repeated.Arm(redistest.Always)
	s := must.Get(f.Select(t.Context(), admin.Pause, admin.Filter{}))

	lost.Arm(1)
	if outcome, err := f.Confirm(t.Context(), admin.Pause, s.ID); err == nil || outcome.Applied == len(ids) {
		t.Fatalf("a confirmation that was cut short gave %+v, %v", outcome, err)
	}
	var senders sync.WaitGroup
	for range 3 {
		senders.Go(func() { f.confirms(admin.Pause, s, admin.Outcome{Applied: len(ids)}) })
	}
	senders.Wait()
	repeated.Clear()
	f.expect(worker.Paused, ids...)

	must.Get(f.ActOnAll(t.Context(), admin.Resume, admin.Filter{}))
	f.confirms(admin.Pause, s, admin.Outcome{Applied: len(ids)})
	f.expect(worker.Ready, ids...)
}

func selectionKeys(t *testing.T, rdb redis.UniversalClient) []string {
	return must.Get(rdb.Keys(t.Context(), "*:selection*").Result())
}

func TestASelectionThatIsNotWholeIsRefused(t *testing.T) {
	rdb := redistest.Mini(t)
	f := newFleet(t, rdb, worker.Partitions(3))
	var ids []string
	for range 60 {
		ids = append(ids, f.add(report, 1)...)
	}
	for lost := range 3 {
		s := must.Get(f.Select(t.Context(), admin.Delete, admin.Filter{}))
		keys := slices.DeleteFunc(selectionKeys(t, rdb), func(key string) bool { return !strings.HasSuffix(key, s.ID) })
		must.Do(rdb.Del(t.Context(), keys[lost]).Err())
		if _, err := f.Confirm(t.Context(), admin.Delete, s.ID); !errors.Is(err, admin.ErrExpired) {
			t.Errorf("without %s, got %v", keys[lost], err)
		}
	}
	forPause := must.Get(f.Select(t.Context(), admin.Pause, admin.Filter{})).ID
	for _, id := range []string{"", "yes", ids[0], forPause} {
		if _, err := f.Confirm(t.Context(), admin.Delete, id); !errors.Is(err, admin.ErrExpired) {
			t.Errorf("%q gave %v", id, err)
		}
	}
	f.expect(worker.Ready, ids...)
}

func TestQuestionsThatNobodyAnswersAreBoundedAndCleanedUp(t *testing.T) {
	rdb := redistest.Real(t).Client(t)
	f := newFleet(t, rdb)
	ids := f.add(report, 1500)
	var selections []admin.Selection
	for range 12 {
		selections = append(selections, must.Get(f.Select(t.Context(), admin.Delete, admin.Filter{})))
	}
	var size int64
	for _, key := range selectionKeys(t, rdb) {
		size += must.Get(rdb.MemoryUsage(t.Context(), key, 0).Result())
	}
	if most := int64(10 * 10 * len(ids)); size > most {
		t.Errorf("the selections take %d bytes, want at most %d", size, most)
	}
	if _, err := f.Confirm(t.Context(), admin.Delete, selections[1].ID); !errors.Is(err, admin.ErrExpired) {
		t.Errorf("the eleventh latest gave %v", err)
	}
	f.handle(mail, nil)
	f.Advance(16 * time.Minute)
	f.Drain()
	if _, err := f.Confirm(t.Context(), admin.Delete, selections[11].ID); !errors.Is(err, admin.ErrExpired) {
		t.Errorf("one that is 16 minutes old gave %v", err)
	}
	if keys := selectionKeys(t, rdb); len(keys) > 0 {
		t.Errorf("%v are left", keys)
	}
}

func TestJobsCanBeDeletedFromAFullRedis(t *testing.T) {
	for _, policy := range []string{"noeviction", "volatile-lru"} {
		rdb := redistest.Real(t, "--maxmemory-policy", policy).Client(t)
		f := newFleet(t, rdb, worker.Partitions(3))
		ids := f.add(report, 500)
		must.Do(rdb.ConfigSet(t.Context(), "maxmemory", "1").Err())
		if _, err := report.Enqueue(t.Context(), f.client, task{}); !errors.Is(err, worker.ErrFull) {
			t.Fatalf("Redis is not full: %v", err)
		}
		f.confirms(admin.Delete, must.Get(f.Select(t.Context(), admin.Delete, admin.Filter{})), admin.Outcome{Applied: len(ids)})
	}
}

// commands counts those that Redis has run, in scripts too.
func commands(t *testing.T, rdb *redis.Client) int {
	return must.Get(strconv.Atoi(must.Get(rdb.InfoMap(t.Context(), "stats").Result())["Stats"]["total_commands_processed"]))
}

func TestABulkActionCostsNoMoreForEachJobOverManyQueues(t *testing.T) {
	perJob := func(queues int) int {
		rdb := redistest.Real(t).Client(t)
		f := newFleet(t, rdb)
		for i := range queues {
			f.add(report, 1, worker.Queue(strconv.Itoa(i)))
		}
		before := commands(t, rdb)
		if got := must.Get(f.ActOnAll(t.Context(), admin.Delete, admin.Filter{})); got.Applied != queues {
			t.Errorf("got %+v", got)
		}
		return (commands(t, rdb) - before) / queues
	}
	if few, many := perJob(500), perJob(4000); many > few {
		t.Errorf("a job costs %d commands among few queues, and %d among many", few, many)
	}
}

func TestLargeJobsAreCancelledAFewAtATime(t *testing.T) {
	rdb := redistest.Real(t).Client(t)
	calls := redistest.Repeat(rdb, redistest.Always, redistest.Containing(`[{"id":`))
	f := newFleet(t, rdb)
	kind := worker.Define[task]("large", worker.Finally(worker.Define[worker.Ended[task]]("large.ended")))
	tasks := slices.Repeat([]task{{Text: strings.Repeat("x", 600_000)}}, 12)
	must.Get(kind.EnqueueMany(t.Context(), f.client, tasks))
	if got := must.Get(f.ActOnAll(t.Context(), admin.Cancel, admin.Filter{})); got != (admin.Outcome{Applied: len(tasks)}) || calls.Hits() < 3 {
		t.Errorf("got %+v in %d pairs of calls", got, calls.Hits())
	}
	if finalisers := f.list(admin.Filter{State: worker.Ready}, 100); len(finalisers) != len(tasks) {
		t.Errorf("there are %d finalisers", len(finalisers))
	}
}
