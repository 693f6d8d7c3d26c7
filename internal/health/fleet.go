package health

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/alerts"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/scaling"
	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/internal/stats"
	"github.com/baton/baton/internal/tasks"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/worker"
)

// Window is how far back statistics count, unless a rule says otherwise.
const Window = 10 * time.Minute

// A Fleet is one look at Redis. Its cost grows with the lanes and the running jobs, not with the backlog.
type Fleet struct {
	Now time.Time // by Redis's clock
	queue.Census
	PausedTenants []string
	Totals        map[time.Duration]stats.Totals // by window
	Incidents     []stats.Incident
	Monitors      []alerts.MonitorState
	Servers       []script.Server

	departures []queue.Departure
	lines      []queue.Line
	overslept  []queue.Job // their deadlines have passed
	pools      []scaling.Pool

	tasks           []recurring.Status // those that are behind
	activeTasks     int64
	unattendedSince time.Time

	jobs map[string]queue.Job // those that an alert or one of those tasks names
}

// Look reads a fleet, with the statistics that some rules will need.
func Look(ctx context.Context, client *worker.Client, rules ...Rule) (*Fleet, error) {
	store, f := bridge.Store(client), new(Fleet)
	now, err := store.First().Now(ctx)
	if err != nil {
		return nil, err
	}
	f.Now = now
	var g errgroup.Group
	g.Go(func() (err error) { f.Census, err = store.Census(ctx, 0); return err })
	g.Go(func() (err error) { f.PausedTenants, err = store.PausedTenants(ctx); return err })
	g.Go(func() (err error) { f.Totals, err = readTotals(ctx, stats.In(store.Keyspace), rules); return err })
	g.Go(func() (err error) { f.Incidents, err = stats.In(store.Keyspace).Incidents(ctx); return err })
	g.Go(func() (err error) { f.Monitors, err = alerts.In(store.Keyspace).Monitors(ctx); return err })
	g.Go(func() (err error) { f.departures, err = store.Departures(ctx); return err })
	g.Go(func() (err error) { f.lines, err = store.FirstLines(ctx); return err })
	g.Go(func() (err error) { f.overslept, err = store.Overdue(ctx, now); return err })
	g.Go(func() (err error) { f.pools, err = scaling.In(store.Keyspace).Pools(ctx); return err })
	g.Go(func() (err error) { f.tasks, err = recurring.Behind(ctx, client); return err })
	g.Go(func() (err error) {
		f.activeTasks, f.unattendedSince, err = tasks.In(store.Keyspace).Unattended(ctx)
		return err
	})
	f.Servers = store.Servers(ctx)
	if err := g.Wait(); err != nil {
		return nil, err
	}
	f.jobs, err = store.Jobs(ctx, f.namedJobs())
	return f, err
}

func readTotals(ctx context.Context, store stats.Store, rules []Rule) (map[time.Duration]stats.Totals, error) {
	windows := []time.Duration{Window, lately}
	for _, r := range rules {
		windows = append(windows, cmp.Or(r.Window, Window))
	}
	slices.Sort(windows)
	byWindow := map[time.Duration]stats.Totals{}
	for _, window := range slices.Compact(windows) {
		totals, err := store.Totals(ctx, window)
		if err != nil {
			return nil, err
		}
		byWindow[window] = totals
	}
	return byWindow, nil
}

func (f *Fleet) namedJobs() (ids []string) {
	for _, m := range f.Monitors {
		for _, alert := range m.Firing {
			ids = append(ids, alert.Job)
		}
	}
	for _, task := range f.tasks {
		if task.SkippedInARow > 0 {
			ids = append(ids, task.LastJob)
		}
	}
	return ids
}

func (f *Fleet) isPaused(queue string) bool { return slices.Contains(f.Paused, queue) }

// activeLanes returns those that a rule covers, unless their queue is paused.
func (f *Fleet) activeLanes(r Rule) []queue.LaneCount {
	return slices.DeleteFunc(slices.Clone(f.Lanes), func(lane queue.LaneCount) bool { return !r.Covers(lane.LaneName) || f.isPaused(lane.Queue) })
}

func (f *Fleet) running(id string) (_ queue.RunningJob, is bool) {
	i, is := slices.BinarySearchFunc(f.Running, id, func(j queue.RunningJob, id string) int { return cmp.Compare(j.ID, id) })
	if !is {
		return queue.RunningJob{}, false
	}
	return f.Running[i], true
}
