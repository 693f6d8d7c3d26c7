package web

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/durations"
	"github.com/baton/baton/internal/wording"
)

// longUnsaved is more than the default grace period, and twice the time between an export's commits.
const longUnsaved = 10 * time.Second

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
	orphaned      = risk{-1, "Worker gone", admin.Problem}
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

func orphanRuns(orphans []admin.Run) (runs []run) {
	for _, job := range orphans {
		runs = append(runs, run{Run: job, Risk: orphaned})
	}
	return runs
}

// deploy says what stopping every worker now would cost.
func deploy(runs []run, workers []admin.Worker) (v verdict) {
	counts := map[risk]int{}
	for _, r := range runs {
		counts[r.Risk]++
		switch r.Risk {
		case stuck:
			v.add(admin.Problem, link("job", "id", r.ID), r.Kind, "is stuck on %s: it was told to stop, and has not", r.WorkerName)
		case unsaved:
			v.add(admin.Warning, link("job", "id", r.ID), r.Kind, "would repeat %s of work since its last checkpoint or start", durations.Spell(r.Unsaved))
		}
	}
	if n := counts[checkpointing]; n > 0 {
		v.add(admin.OK, "workers", wording.Plural(n, "job"), "with a fresh checkpoint will carry on from there")
	}
	if n := counts[brief]; n > 0 {
		v.add(admin.OK, "workers", wording.Plural(n, "job"), "begun under %s ago will finish or start again", durations.Spell(longUnsaved))
	}
	if n := len(slices.DeleteFunc(slices.Clone(workers), func(w admin.Worker) bool { return !w.Stopping })); n > 0 {
		v.add(admin.OK, "workers", wording.Plural(n, "worker"), "already stopping")
	}
	switch {
	case len(workers) == 0:
		v.Summary = "No worker is running."
	case len(runs) == 0:
		v.Summary = "Every worker is idle."
	default:
		v.Summary = fmt.Sprintf("If you stopped %s now:", wording.Plural(len(workers), "worker"))
	}
	v.settle(map[admin.Verdict]string{admin.OK: "Safe to deploy", admin.Warning: "A deploy would repeat work", admin.Problem: "A deploy would kill a stuck job"})
	v.shorten(maxReasons, "workers")
	return v
}
