package web

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/wording"
	"github.com/baton/baton/worker"
)

const (
	recent      = 15 * time.Minute // how long a failure counts against health
	longWait    = 5 * time.Minute
	manyFailing = 0.05
	// longUnsaved is more than the default grace period, and twice the time between an export's commits.
	longUnsaved = 10 * time.Second
	maxReasons  = 4
)

// A verdict answers one of the overview's two questions.
type verdict struct {
	Level   admin.Verdict
	Heading string
	Summary string
	Reasons []reason // the worst first
	More    int      // reasons left out
}

type reason struct {
	Level         admin.Verdict
	Subject, Text string
	Link          string
}

func (v *verdict) add(level admin.Verdict, to, subject, format string, args ...any) {
	v.Reasons = append(v.Reasons, reason{level, subject, fmt.Sprintf(format, args...), to})
}

// settle takes the level of the worst reason, and the heading for that level.
func (v *verdict) settle(headings map[admin.Verdict]string) {
	order := []admin.Verdict{admin.Problem, admin.Warning, admin.OK}
	slices.SortStableFunc(v.Reasons, func(a, b reason) int { return slices.Index(order, a.Level) - slices.Index(order, b.Level) })
	v.Level = admin.OK
	if len(v.Reasons) > 0 {
		v.Level = v.Reasons[0].Level
	}
	v.Heading, v.More = headings[v.Level], max(len(v.Reasons)-maxReasons, 0)
	v.Reasons = v.Reasons[:len(v.Reasons)-v.More]
}

// health says whether jobs are being done, and done in time.
func health(o *admin.Overview, totals admin.Totals, alerts *admin.Alerts, runs []run) (v verdict) {
	v.judgeAlerts(alerts)
	for _, q := range o.Queues {
		v.judgeQueue(q)
	}
	v.judgeTenants(o.PausedTenants())
	for _, lane := range totals.Lanes() {
		v.judgeLane(lane, totals.Of(lane))
	}
	v.judgeStuck(runs)
	all := totals.Of(admin.Lane{})
	v.Summary = fmt.Sprintf("%s completed in the last %d minutes, and %s of runs failed.", wording.Plural(all.Completed, "job"), recent/time.Minute, wording.Percent(all.FailureRate()))
	if o.Workers == 0 {
		v.add(admin.Warning, "workers", "No worker", "is running")
	}
	v.settle(map[admin.Verdict]string{admin.OK: "Jobs are healthy", admin.Warning: "Some jobs need a look", admin.Problem: "Jobs need attention now"})
	return v
}

func (v *verdict) judgeQueue(q admin.Queue) {
	to := link("queue", "name", q.Name)
	if q.Paused {
		v.add(admin.Warning, to, q.Name, "is paused, with %s ready", wording.Plural(q.Jobs[worker.Ready], "job"))
		return
	}
	var unserved int64
	for _, k := range q.Kinds {
		if k.Workers == 0 {
			unserved += k.Jobs[worker.Ready]
		}
	}
	if unserved > 0 {
		v.add(admin.Problem, to, q.Name, "has %s that no worker handles", wording.Plural(unserved, "ready job"))
	} else if q.Oldest > longWait {
		v.add(admin.Warning, to, q.Name, "has kept a job waiting for %s", wording.Span(q.Oldest))
	}
}

func (v *verdict) judgeTenants(paused []string) {
	switch {
	case len(paused) == 1:
		v.add(admin.Warning, link("tenant", "name", paused[0]), paused[0], "is a paused tenant, whose jobs are held")
	case len(paused) > 1:
		v.add(admin.Warning, "tenants", wording.Plural(len(paused), "tenant"), "are paused, and their jobs are held")
	}
}

func (v *verdict) judgeLane(lane admin.Lane, s admin.Stats) {
	to := link("queue", "name", lane.Queue, "kind", lane.Kind)
	switch rate := s.FailureRate(); {
	case s.Failed >= 10 && rate >= 0.5:
		v.add(admin.Problem, to, lane.Kind, "is failing in %s of runs", wording.Percent(rate))
	case s.Dead > 0:
		dead := link("jobs", "state", worker.Dead, "queue", lane.Queue, "kind", lane.Kind)
		v.add(admin.Warning, dead, lane.Kind, "gave up on %s", wording.Plural(s.Dead, "job"))
	case s.Failed >= 3 && rate >= manyFailing:
		v.add(admin.Warning, to, lane.Kind, "is failing in %s of runs", wording.Percent(rate))
	case s.Crashed > 0:
		v.add(admin.Warning, to, lane.Kind, "lost %s to a crash", wording.Plural(s.Crashed, "run"))
	}
}

func (v *verdict) judgeStuck(runs []run) {
	for _, r := range runs {
		if r.Stuck {
			v.add(admin.Problem, link("job", "id", r.ID), r.Kind, "is stuck on %s: it was told to stop, and has not", r.WorkerName)
		}
	}
}

// A run is a running job, and what stopping its worker would cost it.
type run struct {
	admin.Run
	WorkerName string
	Unsaved    time.Duration // work since its last checkpoint
	Risk       risk
}

type risk struct {
	rank  int
	Label string
	Level admin.Verdict
}

var (
	stuck         = risk{0, "Stuck", admin.Problem}
	unsaved       = risk{1, "No checkpoint", admin.Warning}
	checkpointing = risk{2, "Checkpointing", admin.OK}
	brief         = risk{3, "Just started", "quiet"}
)

// runsOf returns the workers' jobs, those that a deploy would cost most first.
func runsOf(now time.Time, workers ...admin.Worker) (runs []run) {
	for _, w := range workers {
		for _, job := range w.Jobs {
			r := run{job, w.Name, now.Sub(cmp.Or(job.Began, now)), brief}
			if !job.Saved.IsZero() {
				r.Unsaved, r.Risk = min(r.Unsaved, now.Sub(job.Saved)), checkpointing
			}
			r.Unsaved = r.Unsaved.Truncate(time.Second)
			if job.Stuck {
				r.Risk = stuck
			} else if r.Unsaved >= longUnsaved {
				r.Risk = unsaved
			}
			runs = append(runs, r)
		}
	}
	slices.SortStableFunc(runs, func(a, b run) int {
		return cmp.Or(a.Risk.rank-b.Risk.rank, cmp.Compare(b.Unsaved, a.Unsaved), cmp.Or(a.Began, now).Compare(cmp.Or(b.Began, now)))
	})
	return runs
}

// deploy says what stopping every worker now would cost.
func deploy(runs []run, workers []admin.Worker) (v verdict) {
	v.judgeStuck(runs)
	counts := map[risk]int{}
	for _, r := range runs {
		counts[r.Risk]++
		if r.Risk == unsaved {
			v.add(admin.Warning, link("job", "id", r.ID), r.Kind, "would repeat %s of work since its last checkpoint or start", wording.Span(r.Unsaved))
		}
	}
	if n := counts[checkpointing]; n > 0 {
		v.add(admin.OK, link("jobs", "state", worker.Running), wording.Plural(n, "job"), "with a fresh checkpoint will carry on from there")
	}
	if n := counts[brief]; n > 0 {
		v.add(admin.OK, link("jobs", "state", worker.Running), wording.Plural(n, "job"), "begun under %s ago will finish or start again", wording.Span(longUnsaved))
	}
	if n := len(slices.DeleteFunc(slices.Clone(workers), func(w admin.Worker) bool { return !w.Stopping })); n > 0 {
		v.add(admin.OK, "workers", wording.Plural(n, "worker"), "already stopping")
	}
	v.Summary = "Nothing is running."
	if len(runs) > 0 {
		v.Summary = fmt.Sprintf("If you stopped %s now:", wording.Plural(len(workers), "worker"))
	}
	v.settle(map[admin.Verdict]string{admin.OK: "Safe to deploy", admin.Warning: "A deploy would repeat work", admin.Problem: "A deploy would kill a stuck job"})
	return v
}
