package admin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/worker"
)

// A Verdict says how much a [Finding] matters.
type Verdict string

// The verdicts.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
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

// Check looks for what would lose jobs or leave them waiting: Redis's version, scripts, Pub/Sub, eviction policy, memory,
// persistence and clocks, kinds that no worker handles, paused queues and tenants, and stuck jobs.
func (a *Admin) Check(ctx context.Context) ([]Finding, error) {
	var f findings
	if usable := f.trials(a.store.Probe(ctx)); !usable {
		return f, nil
	}
	overview, err := a.Overview(ctx)
	if err != nil {
		return nil, err
	}
	workers, err := a.Workers(ctx)
	if err != nil {
		return nil, err
	}
	for _, server := range a.store.Servers(ctx) {
		f.server(server)
	}
	spread, err := a.store.ClockSpread(ctx)
	if err != nil {
		return nil, err
	}
	if spread > time.Second {
		f.add(Warning, "clocks", "the servers' clocks are %v apart: set them from one source", spread.Round(time.Millisecond))
	}
	f.workers(workers)
	f.queues(overview)
	for _, name := range overview.PausedTenants() {
		f.add(Warning, "tenants", "%s is paused, and its jobs are held", name)
	}
	return f, nil
}

func (f *findings) server(s script.Server) {
	if s.Policy == "" {
		f.add(Warning, "redis", "%s does not report its settings: check that maxmemory-policy is noeviction and appendonly is yes", s.Addr)
		return
	}
	switch err := s.CheckPolicy(); {
	case err != nil:
		f.add(Problem, "eviction", "%v", err)
	default:
		f.add(OK, "eviction", "%s evicts nothing that Baton needs (%s)", s.Addr, s.Policy)
	}
	used, limit := humanize.IBytes(uint64(s.UsedMemory)), humanize.IBytes(uint64(s.MaxMemory))
	switch {
	case s.MaxMemory == 0:
		f.add(OK, "memory", "%s uses %s, with no limit", s.Addr, used)
	case s.UsedMemory > s.MaxMemory/10*9:
		f.add(Warning, "memory", "%s uses %s of %s, and enqueues fail once it is full: raise maxmemory", s.Addr, used, limit)
	default:
		f.add(OK, "memory", "%s uses %s of %s", s.Addr, used, limit)
	}
	switch {
	case s.AppendOnly:
		f.add(OK, "persistence", "%s keeps an append-only file", s.Addr)
	case s.Saves > 0:
		f.add(Warning, "persistence", "%s keeps only snapshots, so a crash loses the jobs since the last: set appendonly to yes", s.Addr)
	default:
		f.add(Warning, "persistence", "%s has saved nothing since it started, so a crash loses jobs: set appendonly to yes", s.Addr)
	}
}

func (f *findings) workers(workers []Worker) {
	if len(workers) == 0 {
		f.add(Warning, "workers", "none is running under this prefix")
		return
	}
	var versions []string
	for _, w := range workers {
		if w.Version != "" && !slices.Contains(versions, w.Version) {
			versions = append(versions, w.Version)
		}
		for _, job := range w.Jobs {
			if job.Stuck {
				f.add(Warning, "stuck job", "%s (%s) ignores its context and holds a slot: restart %s", job.ID, job.Kind, w.Name)
			}
		}
	}
	if len(versions) == 0 {
		versions = []string{"unknown"}
	}
	f.add(OK, "workers", "%d running, with %s %s", len(workers), english.PluralWord(len(versions), "version", ""), english.WordSeries(versions, "and"))
}

func (f *findings) queues(o *Overview) {
	served := true
	for _, q := range o.Queues {
		if q.Paused {
			f.add(Warning, "queues", "%s is paused, with %s ready", q.Name, english.Plural(int(q.Jobs[worker.Ready]), "job", ""))
		}
		for _, k := range q.Kinds {
			var live int
			for state, n := range k.Jobs {
				if !state.Ended() {
					live += int(n)
				}
			}
			if k.Workers > 0 || live == 0 {
				continue
			}
			verdict := Warning
			served = false
			if k.Jobs[worker.Ready] > 0 && !q.Paused {
				verdict = Problem
			}
			f.add(verdict, "kinds", "no worker handles %s in queue %s, which has %s, or none knows their latest version: start one that does", k.Name, q.Name, english.Plural(live, "job", ""))
		}
	}
	if served {
		f.add(OK, "kinds", "every kind with jobs has a worker")
	}
}
