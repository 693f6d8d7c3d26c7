package main

import (
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/run"
)

// The promises, as violations name them.
const (
	runsOnce  = "promise 1, an enqueued job runs"
	noRepeat  = "promise 2, a graceful stop repeats nothing"
	noSkip    = "promise 3, a crash skips nothing and repeats little"
	exact     = "promise 4, what Baton records is exact"
	fenced    = "promise 5, a lost lease changes nothing"
	counted   = "promise 6, only errors spend attempts"
	bounded   = "promise 7, nothing is left behind"
	limits    = "limits"
	ticks     = "recurring tasks"
	soundness = "the suite"
)

// check tests all that the journals alone can show. The audit tests the rest against Redis and the bucket.
func (h *history) check(r *report) {
	for _, e := range h.events[applied] {
		r.faults[e.Detail]++
	}
	for _, e := range h.events[died] {
		r.violate(soundness, "%s ended badly: %s", e.Process, e.Detail)
	}
	for _, job := range h.jobs {
		h.checkRan(r, job)
		for i, held := range job.holdings {
			checkOutcome(r, held)
			h.checkSuccession(r, held, job.holdings[i+1:])
		}
		if job.kind == loopJob.Name() || job.kind == importJob.Name() || job.kind == exportJob.Name() {
			h.checkUnits(r, job)
			h.checkRecovery(r, job)
		}
	}
	h.checkConcurrency(r)
	h.checkRate(r)
	h.checkUniqueness(r)
	h.checkTicks(r)
	h.checkChildren(r)
	if len(h.events["unheard"]) > 0 || len(h.events[renewed]) == 0 || r.checked["commits"] == 0 || r.checked["claims with a sure outcome"] == 0 {
		r.violate(soundness, "the wiretap missed claims, heartbeats, commits or outcomes, so the checks are blind")
	}
}

func (h *history) checkRan(r *report, job *trace) {
	switch {
	case job.enqueue.At == 0:
	case job.succeeded() != never:
		r.checked["enqueued jobs that ran"]++
	case h.mayBeLost(job):
		r.checked["enqueued jobs lost, excused by a failover"]++
	default:
		r.violate(runsOnce, "%s job %s never finished", job.kind, job.id)
	}
}

func checkOutcome(r *report, held *holding) {
	o := held.outcome
	if (held.ended(job.EndFailed) || held.ended(job.EndDead)) && !strings.Contains(o.Detail, "injected:") && o.At < held.doubt {
		r.violate(counted, "%s job %s spent an attempt on %q", held.job.kind, o.Job, o.Detail)
	}
	if !held.sure() {
		r.checked["claims ended by a crash, a lapse or a failover"]++
		return
	}
	r.checked["claims with a sure outcome"]++
	if o.Detail == string(run.LeaseLost) {
		r.violate(fenced, "job %s was taken from %s, whose lease stood", o.Job, o.Process)
	}
}

// checkSuccession compares a claim with the later ones on its job.
func (h *history) checkSuccession(r *report, held *holding, later []*holding) {
	id := held.job.id
	r.checked["commits"] += len(held.commits)
	for _, next := range later {
		// Answers can arrive out of order, so this takes only claims that were surely made later.
		if next.claim.First < held.claim.At {
			continue
		}
		if held.sure() && held.ended(job.EndCompleted) {
			r.violate(noRepeat, "%s job %s was claimed by %s after %s completed it", held.job.kind, id, next.claim.Process, held.claim.Process)
		}
		if next.claim.At < held.doubt && (held.outcome.At == 0 || next.claim.At < held.outcome.First) && next.claim.At < h.endOf(held) {
			r.violate(fenced, "job %s was claimed by %s while %s held it", id, next.claim.Process, held.claim.Process)
		}
		for _, commit := range held.commits {
			if commit.Since > next.claim.At && !h.rolledBack(id, next.claim.First, commit.At) {
				r.violate(fenced, "%s committed to job %s after %s had claimed it", commit.Process, id, next.claim.Process)
			}
		}
	}
}

// endOf returns the last moment at which a claim's outcome had surely not been sent.
func (h *history) endOf(held *holding) moment {
	end := max(held.outcome.First, held.returned.At, held.began.At)
	if len(held.units) > 0 {
		end = max(end, held.units[len(held.units)-1].At)
	}
	return end
}

// checkUnits follows a loop from run to run. A floor is how far Redis must have had it.
func (h *history) checkUnits(r *report, job *trace) {
	type floor struct {
		unit    int
		since   moment
		promise string
	}
	var floors []floor
	done := map[int]bool{0: true}
	for _, held := range job.holdings {
		for _, u := range held.units {
			done[u.Unit] = true
		}
	}
	for _, held := range job.holdings {
		if len(held.units) == 0 {
			continue
		}
		first := held.units[0]
		r.checked["units"] += len(held.units)
		for _, f := range floors {
			if first.Unit <= f.unit && held.claim.First > f.since && first.At < held.doubt {
				r.violate(f.promise, "%s job %s resumed at unit %d on %s, and had finished %d", job.kind, job.id, first.Unit, first.Process, f.unit)
			}
		}
		if last := held.units[len(held.units)-1]; held.sure() && !h.storeFailed(held) {
			floors = append(floors, floor{last.Unit, held.outcome.First, noRepeat})
		} else if i := slices.IndexFunc(append(slices.Clip(held.units), event{At: never}), func(u event) bool { return u.At >= held.doubt }); i > mayRepeat(job.kind) {
			floors = append(floors, floor{held.units[i-1].Unit - mayRepeat(job.kind), held.units[i-1].At, noSkip})
		}
	}
	if missing := slices.DeleteFunc(numbers(units), func(n int) bool { return done[n] }); len(missing) > 0 && job.succeeded() != never {
		r.violate(noSkip, "%s job %s finished without units %v", job.kind, job.id, missing)
	}
}

// mayRepeat is how many units can be uncommitted: a commit on its way, one waiting and one being
// gathered, with one interval more for late timers.
func mayRepeat(kind string) int {
	if kind == exportJob.Name() {
		return int(4 * spillEvery / unitTime)
	}
	return int(4 * run.CommitInterval / unitTime)
}

// storeFailed reports whether an export may have been unable to store its last segment.
func (h *history) storeFailed(held *holding) bool {
	return held.job.kind == exportJob.Name() && slices.ContainsFunc(h.events[storeError], func(e event) bool {
		return e.Process == held.claim.Process && held.claim.At < e.At && e.At < held.outcome.At
	})
}

// checkRecovery gives a killed worker's job 15 s of Redis being there to be claimed again.
func (h *history) checkRecovery(r *report, job *trace) {
	for i, held := range job.holdings {
		death, wasKilled := h.killedAt[held.claim.Process]
		if !wasKilled || held.returned.At != 0 || held.began.At == 0 || job.paused || i+1 == len(job.holdings) {
			continue
		}
		again := job.holdings[i+1].claim.At
		wait := again.sub(death)
		for _, e := range h.events[outage] {
			wait -= max(min(e.At, again).sub(max(e.Since, death)), 0)
		}
		if r.checked["recoveries after kill -9"]++; wait > 15*time.Second {
			r.violate(noSkip, "job %s was claimed again %v after %s was killed", job.id, wait, held.claim.Process)
		}
	}
}
