package admin_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

var limited = worker.Define[task]("limited", worker.LimitPer(1, "text"))

func TestOverviewCountsEveryStateAndFindsTheOldestJob(t *testing.T) {
	each(t, func(t *testing.T, f fleet) {
		f.handle(doomed, errors.New("no"))
		f.add(doomed, 2)
		f.Drain()
		f.add(mail, 1, worker.Priority(-5))
		f.Advance(time.Hour)
		f.add(mail, 9, worker.Priority(7))
		f.add(limited, 3)
		must.Do(f.Act(t.Context(), admin.Pause, f.add(report, 1)[0]))
		f.add(report, 4, worker.After(time.Minute))
		f.add(report, 1, worker.After(time.Hour))
		must.Do(f.client.PauseQueue(t.Context(), "slow"))

		o := must.Get(f.Overview(t.Context()))
		want := map[worker.State]int64{worker.Ready: 11, worker.Blocked: 2, worker.Dead: 2, worker.Paused: 1, worker.Scheduled: 5}
		if !maps.Equal(o.Jobs, want) || o.Oldest.Truncate(time.Minute) != time.Hour {
			t.Errorf("got %+v", o.Load)
		}
		if q := o.Queues; len(q) != 2 || q[0].Paused || !q[1].Paused || q[1].Oldest != 0 || q[0].Kinds[2].Jobs[worker.Ready] != 10 {
			t.Errorf("got %+v", q)
		}
		if lanes := must.Get(bridge.Store(f.client).Census(t.Context(), 2*time.Minute)).Lanes; lanes[3].Due != 4 {
			t.Errorf("got %+v, want 4 due", lanes[3])
		}
		limits, total, err := f.Limits(t.Context(), 0, 10)
		if err != nil || total != 1 || limits[0].Held != 1 || len(limits[0].Waiters) != 2 {
			t.Errorf("got %+v of %d, %v", limits, total, err)
		}
	})
}

func TestLimitsArePagedAcrossPartitions(t *testing.T) {
	each(t, func(t *testing.T, f fleet) {
		f.handle(limited, nil)
		f.Drain()
		var got, want []string
		for _, text := range []string{"a", "b", "c", "d", "e", "f", `g"#`} {
			must.Get(limited.Enqueue(t.Context(), f.client, task{Text: text}))
			want = append(want, "text="+text)
		}
		for offset := 0; offset < 9; offset += 3 {
			limits, _, err := f.Limits(t.Context(), offset, 3)
			must.Do(err)
			for _, l := range limits {
				got = append(got, l.Key)
			}
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	})
}

func TestWorkersShowTheirJobsAndFlushAtShutdown(t *testing.T) {
	each(t, func(t *testing.T, f fleet) {
		var started sync.WaitGroup
		started.Add(4)
		release := make(chan struct{})
		config := quiet
		config.Grace = time.Minute
		w := worker.New(f.client, config)
		mail.Handle(w, func(context.Context, *worker.Job[task]) error { started.Done(); <-release; return nil })
		f.add(mail, 4)
		ctx, stop := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- w.Run(ctx) }()
		started.Wait()

		var workers []admin.Worker
		untimed := func(r admin.Run) bool { return r.Began.IsZero() }
		for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			workers = must.Get(f.Workers(ctx))
			if len(workers) == 1 && !slices.ContainsFunc(workers[0].Jobs, untimed) {
				break
			}
		}
		if len(workers) != 1 || workers[0].Version != "v7" || len(workers[0].Jobs) != 4 || untimed(workers[0].Jobs[3]) {
			t.Errorf("got %+v", workers)
		}
		if k := must.Get(f.Overview(ctx)).Queues[0].Kinds[0]; k.Workers != 1 || !maps.Equal(k.Jobs, map[worker.State]int64{worker.Running: 4}) {
			t.Errorf("got %+v", k)
		}
		if got := f.list(admin.Filter{State: worker.Running}, 3); len(got) != 4 {
			t.Errorf("listed %v", got)
		}
		close(release)
		stop()
		must.Do(<-done)
		if s := must.Get(f.Totals(t.Context(), time.Hour)).Of(admin.Lane{}); s.Completed != 4 || s.Wait.Count != 4 {
			t.Errorf("got %+v", s)
		}
	})
}

func TestAWorkerWhoseLeaseLapsedIsGoneThoughNobodyRemovedIt(t *testing.T) {
	each(t, func(t *testing.T, f fleet) {
		must.Get(bridge.Store(f.client).Partitions[0].Heartbeat(t.Context(), &queue.WorkerInfo{ID: "last"}, time.Minute))
		before := must.Get(f.Workers(t.Context()))
		f.Advance(2 * time.Minute)
		if after := must.Get(f.Workers(t.Context())); len(before) != 1 || len(after) != 0 {
			t.Errorf("got %v, then %v", before, after)
		}
	})
}

func TestStatisticsKeepEndingsApartAndSumAJobsRuns(t *testing.T) {
	each(t, func(t *testing.T, f fleet) {
		report.Handle(f.Worker, func(ctx context.Context, job *worker.Job[task]) error {
			_, err := iteration.Each(ctx, job, "rows", iteration.Slice([]int{40, 0, 0, 0, 0, 0}), func(_ context.Context, ms int) error {
				time.Sleep(time.Duration(ms) * time.Millisecond)
				return nil
			})
			return err
		})
		f.handle(doomed, errors.New("no"))
		f.handle(mail, errors.New("not yet"))
		id := f.add(report, 1)[0]
		f.Interrupt(testutil.AfterUnit(2))
		f.Crash(testutil.AfterUnit(4))
		f.add(doomed, 2)
		f.add(mail, 1)
		f.Drain()

		totals := must.Get(f.Totals(t.Context(), time.Hour))
		long := totals.Of(admin.Lane{Kind: "report"})
		if long.Completed != 1 || long.Interrupted != 1 || long.Crashed != 1 || long.Failed != 0 || long.Wait.Count != 3 {
			t.Errorf("got %+v", long)
		}
		if ran := must.Get(f.Job(t.Context(), id)).Ran; ran < 40*time.Millisecond || long.Run.Mean.Truncate(time.Millisecond) != ran {
			t.Errorf("the mean run is %v, and the job ran for %v", long.Run.Mean, ran)
		}
		if s := totals.Of(admin.Lane{Queue: "default"}); s.Dead != 2 || s.Failed < 3 || s.FailureRate() != 1 || len(totals.Lanes()) != 3 {
			t.Errorf("got %+v in %v", s, totals.Lanes())
		}
	})
}

func TestAnUnreachableRedisIsAnErrorAndNotAnEmptyFleet(t *testing.T) {
	rdb := redistest.Mini(t)
	f := newFleet(t, rdb, worker.Partitions(3))
	must.Get(f.Overview(t.Context()))
	redistest.Fail(rdb, 1000, redistest.Containing("heads:due"))
	if o, err := f.Overview(t.Context()); err == nil {
		t.Errorf("got %+v", o)
	}
}
