package admin_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

func TestAJobOffersExactlyTheActionsThatWork(t *testing.T) {
	f := newFleet(t, redistest.Real(t).Client(t))
	flaky := worker.Define[task]("flaky", worker.Backoff(func(int) time.Duration { return time.Hour }))
	rated := worker.Define[task]("rated", worker.RatePer(1, time.Hour))
	parent := worker.Define[task]("parent")
	flaky.Handle(f.Worker, func(ctx context.Context, job *worker.Job[task]) error {
		_, err := iteration.Each(ctx, job, "rows", iteration.Slice([]int{1}), func(context.Context, int) error { return errors.New("no") })
		return err
	})
	parent.Handle(f.Worker, func(ctx context.Context, job *worker.Job[task]) error {
		_, err := iteration.FanOut(ctx, job, "children", iteration.Slice([]int{1}), func(context.Context, int) (worker.Child, error) {
			return report.Child(task{}), nil
		})
		return err
	})
	f.handle(doomed, errors.New("no"))
	f.handle(mail, nil)
	f.handle(rated, nil)
	actions := []admin.Action{admin.Pause, admin.Resume, admin.RunNow, admin.Retry, admin.Skip, admin.Restart, admin.Cancel, admin.Delete}
	n := len(actions)
	jobs := map[worker.State][]string{
		worker.Retrying: f.add(flaky, n), worker.Dead: f.add(doomed, n), worker.Completed: f.add(mail, n, worker.Keep(time.Hour)),
		worker.Scheduled: f.add(mail, n, worker.After(time.Hour)), worker.Throttled: f.add(rated, n+1)[1:], worker.Waiting: f.add(parent, n),
		worker.Blocked: f.add(limited, n+1)[1:], worker.Ready: f.add(report, n), worker.Paused: f.add(report, n), worker.Cancelled: f.add(report, n),
	}
	f.Drain()
	for i := range n {
		must.Do(f.client.Pause(t.Context(), jobs[worker.Paused][i]))
		must.Do(f.client.Cancel(t.Context(), jobs[worker.Cancelled][i]))
	}
	if children := must.Get(f.Job(t.Context(), jobs[worker.Waiting][0])).Children; len(children) != 1 || children[0].State != worker.Ready {
		t.Errorf("the parent's children are %+v", children)
	}
	for state, ids := range jobs {
		for i, action := range actions {
			job := must.Get(f.Job(t.Context(), ids[i]))
			err := f.Act(t.Context(), action, job.ID)
			if job.State != state || slices.Contains(job.Actions(), action) != (err == nil) {
				t.Errorf("a %s job, which is %s, offers %v, and %s gave %v", state, job.State, job.Actions(), action, err)
			}
		}
	}
}

func TestAKindThatRefusesRestartIsNotOfferedIt(t *testing.T) {
	f := newFleet(t, redistest.Mini(t))
	payout := worker.Define[task]("payout", worker.NoRestart(), worker.MaxAttempts(1))
	f.handle(payout, errors.New("no"))
	f.handle(doomed, errors.New("no"))
	id := f.add(payout, 1)[0]
	f.add(doomed, 2)
	f.Drain()
	if offered := must.Get(f.Job(t.Context(), id)).Actions(); !slices.Equal(offered, []admin.Action{admin.Retry, admin.Cancel, admin.Delete}) {
		t.Errorf("it offers %v", offered)
	}
	if _, err := f.SelectJob(t.Context(), admin.Restart, id); !errors.Is(err, worker.ErrWrongState) {
		t.Errorf("selecting it gave %v", err)
	}
	s := must.Get(f.Select(t.Context(), admin.Restart, admin.Filter{State: worker.Dead}))
	if s.Jobs != 2 || s.Refused != 1 {
		t.Errorf("got %+v", s)
	}
	f.confirms(admin.Restart, s, admin.Outcome{Applied: 2, Refused: 1})
	f.expect(worker.Dead, id)
}

func TestADamagedJobIsListedAsDeadAndCanOnlyBeRemoved(t *testing.T) {
	rdb := redistest.Mini(t)
	f := newFleet(t, rdb)
	ids := f.add(report, 3)
	must.Do(rdb.HSet(t.Context(), "{baton:0}:jobs", ids[0], `{"k":"report","q":"default","runs":"many"}`+"\n\n{}").Err())
	if got := must.Get(f.ActOnAll(t.Context(), admin.Pause, admin.Filter{})); got != (admin.Outcome{Applied: 2}) {
		t.Errorf("got %+v", got)
	}
	dead := must.Get(f.Jobs(t.Context(), admin.Filter{State: worker.Dead}, "", 10)).Jobs
	if len(dead) != 1 || dead[0].Error == "" || !slices.Equal(dead[0].Actions(), []admin.Action{admin.Cancel, admin.Delete}) {
		t.Fatalf("the dead jobs are %+v", dead)
	}
	f.confirms(admin.Delete, must.Get(f.SelectJob(t.Context(), admin.Delete, ids[0])), admin.Outcome{Applied: 1})
}

func TestABulkActionTakesEveryMatchAndNothingElse(t *testing.T) {
	f := newFleet(t, redistest.Real(t).Client(t), worker.Partitions(3))
	ids := append(f.add(mail, 2300), f.add(mail, 200, worker.After(time.Hour))...)
	others := f.add(report, 30)
	ctx := worker.WithActor(t.Context(), "on call")
	for _, action := range []admin.Action{admin.Pause, admin.Resume, admin.Cancel} {
		if got := must.Get(f.ActOnAll(ctx, action, admin.Filter{Kind: "mail"})); got != (admin.Outcome{Applied: len(ids)}) {
			t.Errorf("%s: %+v", action, got)
		}
	}
	if timeline := must.Get(f.Job(ctx, ids[0])).Timeline; len(timeline) != 3 || timeline[2].By != "on call" {
		t.Errorf("got %+v", timeline)
	}
	must.Get(f.ActOnAll(ctx, admin.Delete, admin.Filter{State: worker.Cancelled}))
	if left := f.list(admin.Filter{}, 100); !sameJobs(left, others) {
		t.Errorf("%d jobs are left, want %d", len(left), len(others))
	}
}
