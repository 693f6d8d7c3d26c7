package admin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/baton/baton/internal/durations"
	"github.com/baton/baton/internal/health"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

// A Why says why a job is not moving.
type Why struct {
	// Cause is no-worker, worker-gone, hung, limit, rate, queue-paused, tenant-paused, job-paused, children, signal,
	// twin, sleep, debounce, time or turn.
	Cause string   `json:"cause"`
	Level Verdict  `json:"level"`         // Notice unless the job needs help
	Text  string   `json:"text"`          // a line, such as "Its queue, mail, is paused"
	Jobs  []string `json:"jobs,omitzero"` // a few of those that hold it up
}

func because(cause string, level Verdict, format string, args ...any) *Why {
	return &Why{Cause: cause, Level: level, Text: fmt.Sprintf(format, args...)}
}

func (w *Why) heldBy(ids ...string) *Why {
	w.Jobs = ids[:min(len(ids), 5)]
	return w
}

// why needs the detail's progress and children.
func (a *Admin) why(ctx context.Context, catalog job.Catalog, stored queue.Job, d *Detail) (*Why, error) {
	if stored.State.Ended() || stored.State == job.Pending {
		return nil, nil
	}
	now, err := a.store.First().Now(ctx)
	if err != nil {
		return nil, err
	}
	if stored.State == job.Running {
		running, err := a.store.Running(ctx, stored)
		return whyNotProgressing(running, now), err
	}
	if why := whyNotDue(d, now); why != nil {
		return why, nil
	}
	return a.whyNotStarted(ctx, catalog, stored)
}

func whyNotProgressing(j queue.RunningJob, now time.Time) *Why {
	c, stalled := health.Stall(j, now, health.Rule{})
	switch {
	case j.Orphaned && j.WorkerName == "":
		return because("worker-gone", Problem, "Its worker is gone")
	case j.Orphaned:
		return because("worker-gone", Problem, "Its worker, %s, is gone", j.WorkerName)
	case stalled && j.Lull.For > 0 && !j.Stuck:
		return because("hung", Verdict(c.Level), "Its unit has hung for %s, on %s", durations.Spell(j.Lull.For.Duration()), j.WorkerName)
	case stalled:
		return because("hung", Verdict(c.Level), "It %s, on %s", c.Text, j.WorkerName)
	case j.Stop == queue.Hold:
		return because("tenant-paused", Notice, "Its tenant is paused")
	}
	return nil
}

// whyNotDue gives the reasons that a job's own record holds.
func whyNotDue(d *Detail, now time.Time) *Why {
	state, wait := job.State(d.State), d.Due.Sub(now)
	switch {
	case d.Held:
		return because("tenant-paused", Notice, "Its tenant is paused")
	case state == job.Paused:
		return because("job-paused", Notice, "It is paused until it is resumed")
	case d.Awaits != nil && isAhead(d.Awaits.Deadline, now):
		return because("signal", Notice, "Awaits the signal “%s”", d.Awaits.Signal)
	case d.Follows != "":
		return because("twin", Notice, "Waits for its twin to end").heldBy(d.Follows)
	case state == job.Waiting && d.Awaits == nil && isAhead(d.Due, now):
		return whyWaitingForChildren(d)
	case state.Rule().Exit != job.WhenDue || wait <= 0:
		return nil
	case d.Sleeps != "":
		return because("sleep", Notice, "Sleeps in the step “%s”, for %s more", d.Sleeps, durations.Spell(wait))
	case !d.Latest.IsZero():
		return because("debounce", Notice, "Debounced: it starts in %s", durations.Spell(wait))
	case state == job.Retrying:
		return because("time", Notice, "It failed, and is tried again in %s", durations.Spell(wait))
	}
	return because("time", Notice, "It is due in %s", durations.Spell(wait))
}

// isAhead takes the zero time for a deadline that never comes.
func isAhead(deadline, now time.Time) bool { return deadline.IsZero() || deadline.After(now) }

func whyWaitingForChildren(d *Detail) *Why {
	var left int64
	if joined := d.Progress.Current().Children; joined != nil {
		left = joined.Started - joined.Completed - joined.Dead - joined.Cancelled
	}
	var ids []string
	for _, child := range d.Children {
		if !child.State.Ended() {
			ids = append(ids, child.ID)
		}
	}
	return because("children", Notice, "Waits for its children: %s not ended", english.Plural(int(left), "has", "have")).heldBy(ids...)
}

// whyNotStarted is for a job whose time has come.
func (a *Admin) whyNotStarted(ctx context.Context, catalog job.Catalog, j queue.Job) (*Why, error) {
	paused, err := a.store.PausedQueues(ctx)
	if err != nil {
		return nil, err
	}
	if slices.Contains(paused, j.Queue) {
		return because("queue-paused", Notice, "Its queue, %s, is paused", j.Queue), nil
	}
	workers, err := a.store.LiveWorkers(ctx)
	switch {
	case err != nil:
		return nil, err
	case j.State == job.Blocked: // its key may be held by a job that needs no worker
	case !health.Served(workers, j.Name(), 1):
		return because("no-worker", Warning, "No worker handles %s in queue %s", j.Kind, j.Queue), nil
	case !health.Served(workers, j.Name(), j.Version):
		return because("no-worker", Warning, "No worker handles version %d of %s", j.Version, j.Kind), nil
	case j.State != job.Throttled:
		return because("turn", Notice, "It waits its turn for a worker"), nil
	}
	gate, err := a.store.GateOf(ctx, j)
	if err != nil {
		return nil, err
	}
	return whyAtGate(limitOf(gate, slices.Collect(maps.Values(catalog.Kinds)), j.Secret), j.State), nil
}

func whyAtGate(limit Limit, state job.State) *Why {
	key := cmp.Or(limit.Key, limit.Owner)
	switch {
	case state == job.Throttled:
		return because("rate", Notice, "Its rate, %s, allows %d every %s, and %s in line", key, limit.Max, durations.Spell(limit.Per), english.Plural(int(limit.Waiting), "job is", "jobs are"))
	case limit.Held == 0:
		return because("turn", Notice, "It waits its turn for its limit key, %s", key)
	case limit.Held == 1:
		return because("limit", Notice, "Another job has its limit key, %s", key).heldBy(limit.Holders...)
	}
	return because("limit", Notice, "%d other jobs have its limit key, %s", limit.Held, key).heldBy(limit.Holders...)
}
