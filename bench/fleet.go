package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/internal/stats"
	"github.com/baton/baton/worker"
)

func init() {
	register(
		comparison{
			name: "admin-lists", work: "the slowest list command, as a process, with a million jobs queued, 100,000 dead and 1,000 running",
			unit: "ms", lowerIsBetter: true, limit: 100, contenders: []contender{{baton, slowestList}},
		},
		comparison{
			name: "stats-cost", work: "recording and flushing statistics, as a share of a drain's time at concurrency 50",
			unit: "%", lowerIsBetter: true, limit: 5, contenders: []contender{{baton, statsCost}},
		},
	)
}

// A busyFleet has a million jobs queued, 100,000 dead, 1,000 running and a day of statistics, over 100
// kinds named "kind-N" in 10 queues named "queue-N". Its dead jobs have the tag "acme".
type busyFleet struct {
	url    string
	client *worker.Client
	admin  *admin.Admin
}

type busyArgs struct {
	N       int    `json:"n"`
	Company string `json:"company"`
	Token   string `json:"token"`
	Fail    bool   `json:"fail,omitzero"`
}

// newBusyFleet makes one, with a worker that lasts until the trial ends.
func newBusyFleet(t *trial) (*busyFleet, error) {
	addr, err := serveRedis(t)
	if err != nil {
		return nil, err
	}
	client, err := worker.NewClient(t.dial(addr))
	if err != nil {
		return nil, err
	}
	f := &busyFleet{"redis://" + addr, client, admin.New(client)}
	queued, dead, running := t.size(1_000_000), t.size(100_000), t.size(1000)

	ctx, stop := context.WithCancel(t.ctx)
	w := worker.New(client, worker.Config{Concurrency: running, Lease: time.Minute, Logger: slog.New(slog.DiscardHandler)})
	kinds := make([]*worker.Kind[busyArgs], 100)
	for i := range kinds {
		kinds[i] = worker.Define[busyArgs](fmt.Sprint("kind-", i), worker.Queue(fmt.Sprint("queue-", i%10)), worker.Secret("token"))
		kinds[i].Handle(w, func(_ context.Context, job *worker.Job[busyArgs]) error {
			if job.Args.Fail {
				return worker.Permanent(fmt.Errorf("record %d of %s: connection reset by peer", job.Args.N, job.Args.Company))
			}
			<-ctx.Done()
			return nil
		})
	}
	var working sync.WaitGroup
	working.Go(func() { _ = w.Run(ctx) }) // if it fails, the counts below are never reached
	t.cleanup(func() { stop(); working.Wait() })

	add := func(n int, fail bool, state worker.State, want int, options ...worker.EnqueueOption) error {
		args := make([]busyArgs, n/len(kinds))
		for i := range args {
			args[i] = busyArgs{i, fmt.Sprint("company-", i%500), fmt.Sprint("token-", i), fail}
		}
		for _, kind := range kinds {
			if _, err := kind.EnqueueMany(ctx, client, args, options...); err != nil {
				return err
			}
		}
		return await(ctx, "the fleet to fill", 50*time.Millisecond, func() (bool, error) {
			o, err := f.admin.Overview(ctx)
			return err == nil && o.Jobs[state] == int64(want), err
		})
	}
	if err := add(dead, true, worker.Dead, dead, worker.Tags("acme")); err != nil {
		return nil, err
	}
	if err := add(queued+running, false, worker.Ready, queued); err != nil {
		return nil, err
	}
	return f, recordADay(ctx, t, addr, len(kinds))
}

// recordADay fills every period that a chart or a total reads, with times spread from 1 ms to 10 s.
func recordADay(ctx context.Context, t *trial, addr string, kinds int) error {
	s, err := queue.New(t.dial(addr), script.Options{})
	if err != nil {
		return err
	}
	r := stats.In(s.Keyspace).NewRecorder()
	for minute := 0; minute < 24*60 && err == nil; minute++ {
		for i := range kinds {
			if i > 0 && minute > 60 && minute%60 > 0 {
				break
			}
			meta := &job.Meta{Lane: job.Lane{Kind: fmt.Sprint("kind-", i), Queue: fmt.Sprint("queue-", i%10)}, ReadySince: 1}
			for range 100 {
				d := rand.N(time.Millisecond<<rand.N(14)) + time.Millisecond
				r.Started([]job.Record{{Meta: meta}}, meta.ReadySince.Time().Add(d))
				r.Ended(meta, job.EndCompleted, d)
			}
		}
		err = r.Flush(ctx)
		s.Advance(-time.Minute)
	}
	return err
}

// deepCursor returns the cursor of a page that lies 50 full pages into a list.
func (f *busyFleet) deepCursor(t *trial, filter admin.Filter) (cursor string, err error) {
	for range t.size(50) {
		page, err := f.admin.Jobs(t.ctx, filter, cursor, admin.MaxPage)
		cursor = page.Next
		if err != nil {
			return "", err
		}
	}
	return cursor, nil
}

func slowestList(t *trial) (float64, error) {
	dir, err := t.tempDir()
	if err != nil {
		return 0, err
	}
	if out, err := exec.CommandContext(t.ctx, "go", "build", "-C", "..", "-o", dir, "./cmd/baton").CombinedOutput(); err != nil {
		return 0, fmt.Errorf("building the command: %w: %s", err, out)
	}
	f, err := newBusyFleet(t)
	if err != nil {
		return 0, err
	}
	ready, err := f.deepCursor(t, admin.Filter{State: worker.Ready})
	if err != nil {
		return 0, err
	}
	dead, err := f.deepCursor(t, admin.Filter{State: worker.Dead})
	if err != nil {
		return 0, err
	}
	var slowest time.Duration
	for _, c := range []struct {
		line string
		rows int
	}{
		{"queues", 10}, {"queues --kinds", 100}, {"workers --jobs", t.size(1000)}, {"stats", 100}, {"stats --last 24h", 100},
		{"jobs list", 50}, {"jobs list --state ready", 50}, {"jobs list --state dead", 50}, {"jobs list --kind kind-7", 50},
		{"jobs list --tag acme", 50}, {"jobs list --state dead --search reset", 50},
		{"jobs list --state ready --cursor " + ready, 50}, {"jobs list --state dead --cursor " + dead, 50},
	} {
		times := make([]time.Duration, 5)
		for i := range times {
			began := time.Now()
			out, err := exec.CommandContext(t.ctx, filepath.Join(dir, "baton"), append(strings.Fields(c.line), "--redis", f.url)...).Output()
			times[i] = time.Since(began)
			if err != nil || strings.Count(string(out), "\n") <= c.rows {
				return 0, errors.Join(fmt.Errorf("baton %s printed fewer than %d rows", c.line, c.rows), err)
			}
		}
		slices.Sort(times)
		slowest = max(slowest, times[len(times)/2])
		t.note += fmt.Sprintf("\n    %6.1f ms  %.40s", times[len(times)/2].Seconds()*1000, c.line)
	}
	return slowest.Seconds() * 1000, nil
}

// statsCost times the calls that a worker makes for statistics, and counts all of that time against the
// drain, although a worker spreads it over its cores.
func statsCost(t *trial) (float64, error) {
	const concurrency, batches, flushes = 50, 2000, 20
	rate, err := drainRate(load{Concurrency: concurrency})(t, batonSystem)
	if err != nil {
		return 0, err
	}
	rdb, err := t.redis()
	if err != nil {
		return 0, err
	}
	s, err := queue.New(rdb, script.Options{})
	if err != nil {
		return 0, err
	}
	r, meta := stats.In(s.Keyspace).NewRecorder(), &job.Meta{Lane: job.Lane{Kind: plainJob.Name(), Queue: worker.DefaultQueue}}
	jobs := make([]job.Record, concurrency)
	for i := range jobs {
		jobs[i] = job.Record{ID: job.NewID(0), Meta: meta}
	}
	var recording, flushing time.Duration
	for range flushes {
		began := time.Now()
		for i := range batches {
			r.Started(jobs, began)
			for range jobs {
				r.Ended(meta, job.EndCompleted, time.Duration(i)*time.Microsecond)
			}
		}
		recorded := time.Now()
		if err := r.Flush(t.ctx); err != nil {
			return 0, err
		}
		recording, flushing = recording+recorded.Sub(began), flushing+time.Since(recorded)
	}
	const n = concurrency * batches * flushes
	if totals, err := stats.In(s.Keyspace).Totals(t.ctx, time.Hour); err != nil || totals.Lanes[meta.Name()].Completed != n {
		return 0, errors.Join(errors.New("Redis did not count every job"), err) //nolint:staticcheck // a proper name
	}
	each, flush := recording.Seconds()/n, flushing.Seconds()/flushes // a worker flushes once a second
	t.note = fmt.Sprintf("%.0f ns a job and %.0f µs a flush, at %s jobs/s", each*1e9, flush*1e6, rounded(rate))
	return 100 * (each*rate + flush), nil
}
