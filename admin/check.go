package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/baton/baton/internal/health"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

// A Verdict says how much a [Finding] matters.
type Verdict string

// The verdicts.
const (
	OK      Verdict = "ok"
	Notice  Verdict = "notice"  // deliberate, or likely to pass by itself
	Warning Verdict = "warning" // someone should look
	Problem Verdict = "problem" // jobs can be lost, or will not run
)

// A Finding is one thing that [Admin.Check] looked at.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	Subject string  `json:"subject"`
	Message string  `json:"message"`
}

type findings []Finding

func (f *findings) add(v Verdict, subject, format string, args ...any) {
	*f = append(*f, Finding{v, subject, fmt.Sprintf(format, args...)})
}

// Check looks for what would lose jobs or leave them waiting: the fleet's conditions, each with its name for a
// subject, and Redis's version, scripts, Pub/Sub, eviction policy, persistence and clocks. The worst come first.
func (a *Admin) Check(ctx context.Context) ([]Finding, error) {
	var f findings
	if usable := f.trials(a.store.Probe(ctx)); !usable {
		return f, nil
	}
	fleet, err := health.Look(ctx, a.client)
	if err != nil {
		return nil, err
	}
	f.conditions(fleet.Conditions())
	f.workers(fleet.Workers)
	f.monitors(fleet)
	for _, server := range fleet.Servers {
		f.server(server)
	}
	spread, err := a.store.ClockSpread(ctx)
	if err != nil {
		return nil, err
	}
	if spread > time.Second {
		f.add(Warning, "clocks", "the servers' clocks are %v apart: set them from one source", spread.Round(time.Millisecond))
	}
	slices.SortStableFunc(f, func(a, b Finding) int { return health.Level(b.Verdict).Compare(health.Level(a.Verdict)) })
	return f, nil
}

// conditionsNamed is how many conditions of one name and level a check lists.
const conditionsNamed = 20

func (f *findings) conditions(conditions []health.Condition) {
	if len(conditions) == 0 {
		f.add(OK, "jobs", "none is stranded, stalled, held, late or failing")
	}
	for len(conditions) > 0 {
		first, alike := conditions[0], 0
		for alike < len(conditions) && conditions[alike].Name == first.Name && conditions[alike].Level == first.Level {
			alike++
		}
		for _, c := range conditions[:min(alike, conditionsNamed)] {
			f.add(Verdict(c.Level), c.Name, "%s", c)
		}
		if alike > conditionsNamed {
			f.add(Verdict(first.Level), first.Name, "and %d more", alike-conditionsNamed)
		}
		conditions = conditions[alike:]
	}
}

func (f *findings) workers(workers []queue.WorkerInfo) {
	if len(workers) == 0 {
		f.add(Notice, "workers", "none is running under this prefix")
		return
	}
	var versions []string
	for _, w := range workers {
		versions = job.Union(versions, []string{cmp.Or(w.Version, "unknown")})
	}
	f.add(OK, "workers", "%d running, with %s %s", len(workers), english.PluralWord(len(versions), "version", ""), english.WordSeries(versions, "and"))
}

func (f *findings) monitors(fleet *health.Fleet) {
	if len(fleet.Monitors) == 0 {
		f.add(Notice, "alerts", "no monitor has run, so nobody is told of trouble: start one with baton alerts watch")
	}
	for _, m := range fleet.Monitors {
		if !m.Stopped(fleet.Now) {
			f.add(OK, "alerts", "monitor %s is running", m.Name)
		}
	}
}
