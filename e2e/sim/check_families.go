package main

import (
	"slices"

	"github.com/baton/baton/worker"
)

// lostAncestor returns an ancestor that has been cancelled, deleted or restarted since it started the job's line.
func (j *job) lostAncestor() *job {
	for ; j.parent != nil; j = j.parent {
		if j.parent.life(j.args.ParentGeneration).cancelled {
			return j.parent
		}
	}
	return nil
}

// inLine reports whether the job or an ancestor matches.
func (j *job) inLine(match func(*job) bool) bool {
	return j != nil && (match(j) || j.parent.inLine(match))
}

// isErased reports whether a deletion may reach the job: its own, an ancestor's, or that of the job that it finalises.
func (m *model) isErased(j *job) bool {
	return j != nil && (j.mayBeErased || m.isErased(j.parent) || m.isErased(m.byID[j.payload.ID]))
}

// checkFamilies requires that a pause, a resume and a cancel reach the descendants that they should, and no others.
func checkFamilies(r *round) check {
	return check{
		changed: func(ch *change) {
			j := ch.job
			if slices.ContainsFunc(ch.actions, func(e event) bool { return e.What == "resume" && !r.isOrder(e) }) {
				r.require(actsAsOne, !j.pausedAlone, j, "was paused on its own, and resumed with its parent")
			}
		},
		settled: func() {
			r.eachJob(func(j *job) {
				if j.parent == nil || !j.exists || j.inLine(func(j *job) bool { return j.detached }) {
					return
				}
				state := j.state()
				if lost := j.lostAncestor(); lost != nil {
					r.require(actsAsOne, state == worker.Completed || state == worker.Cancelled, j, "is %s, though %s was cancelled", state, lost)
				} else if j.live() && j.parent.inLine(func(j *job) bool { return j.state() == worker.Paused }) {
					steered := j.inLine(func(j *job) bool { return j.steered && j.parent != nil })
					r.require(actsAsOne, state == worker.Paused || steered, j, "is %s under a paused ancestor", state)
				}
			})
		},
	}
}
