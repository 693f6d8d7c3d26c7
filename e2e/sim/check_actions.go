package main

import (
	"slices"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/worker"
)

// An order is one action by an operator, on one job or on a selection. Its name is its actor's, which timelines show.
type order struct {
	name    string
	action  admin.Action
	applied map[*job]int

	// For a selection, these are all jobs as they were before and after it was made, and how many it showed.
	shown map[*job][]version
	jobs  int
}

// A version is what a confirmation goes by: a job's generation and, if it has ended, which time that is.
type version struct{ generation, ending int }

func versionOf(s stored, endings int) version {
	if s.live() {
		return version{s.Generation, 0}
	}
	return version{s.Generation, endings}
}

func (m *model) isOrder(e event) bool { return m.orders[e.By] != nil }

// checkActions requires that an order applies to a job once, and a confirmation only to what was shown.
func checkActions(r *round) check {
	return check{changed: func(ch *change) {
		j := ch.job
		for _, e := range ch.actions {
			o := r.orders[e.By]
			if o == nil {
				continue
			}
			r.count(actions, string(o.action))
			o.applied[j]++
			r.require(actsOnce, o.applied[j] == 1, j, "had %s applied twice by %s", o.action, o.name)
			if o.shown == nil {
				continue
			}
			r.count(actions, "any of these, in bulk")
			// A parent that is deleted first cancels its children, so a child that has been cancelled since is deleted too.
			cancelledChild := j.lostAncestor() != nil || j.parent != nil && ch.was.State == worker.Cancelled
			same := slices.Contains(o.shown[j], versionOf(ch.was, len(j.endings))) || o.action == admin.Delete && cancelledChild
			r.require(actsOnce, o.shown[j] != nil && same && len(o.applied) <= o.jobs, j, "is not as it was shown to %s", o.name)
		}
	}}
}

// remember notes what a change means for later ones. It comes after the checks, which need the job as it was.
func (j *job) remember(ch *change, orders map[string]*order) {
	for _, e := range ch.actions {
		o := orders[e.By]
		if o == nil {
			continue
		}
		if o.action == admin.Skip {
			j.life(j.Generation).skips++
		}
		if slices.Contains([]admin.Action{admin.RunNow, admin.Restart, admin.Retry, admin.Skip}, o.action) {
			j.due = time.Time{}
		}
		j.toldToDrop = j.toldToDrop || o.action == admin.Restart || o.action == admin.Cancel
		j.pausedAlone = o.action == admin.Pause
		j.mayBeErased = j.mayBeErased || o.action == admin.Delete
		j.steered = j.steered || slices.Contains([]admin.Action{admin.Resume, admin.Restart, admin.Retry, admin.Skip}, o.action)
		j.detached = j.detached || ch.was.exists && !ch.was.live() && j.live() && (ch.was.State != worker.Dead || j.lostAncestor() != nil)
	}
	if !j.live() {
		j.pausedAlone = false
	}
}

// checkStarts requires that no job starts early, in a paused queue, or past its worker's concurrency.
func checkStarts(r *round) check {
	return check{
		changed: func(ch *change) {
			if j := ch.job; ch.began != nil && j.exists {
				r.require(limits, !time.Now().Before(j.due), j, "was claimed %v early", time.Until(j.due))
				paused, _ := r.redis.data.IsMember(j.partition+"queues:paused", j.Queue)
				r.require(limits, !paused, j, "was claimed from the paused queue %s", j.Queue)
				r.require(limits, ch.was.state() != worker.Paused && (ch.was.live() || ch.created), j, "was claimed while %s", ch.was.state())
			}
		},
		started: func(x *run) {
			r.require(limits, x.handlers <= x.concurrency, x.job, "is handler %d of a worker with %d slots", x.handlers, x.concurrency)
		},
	}
}
