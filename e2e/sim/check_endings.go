package main

import (
	"slices"

	"github.com/baton/baton/worker"
)

// checkEndings requires that every job ends, and that each ending has a cause. So none is lost, and none completes
// with work left to do.
func checkEndings(r *round) check {
	return check{
		changed: func(ch *change) {
			j := ch.job
			switch ch.ending {
			case worker.Completed:
				r.require(noSkip, j.life(ch.was.Generation).done, j, "completed before a handler had seen its work through")
				ran := ch.ended != nil && ch.ended.run != nil && ch.ended.run.succeeded
				r.require(runsOnce, ran, j, "completed, and not by a run that succeeded")
			case worker.Cancelled:
				wanted := ch.was.request == "cancel" || ch.was.request == "delete" || slices.ContainsFunc(ch.actions, r.isOrder)
				wanted = wanted || slices.ContainsFunc(r.checks, func(c check) bool { return c.cancels != nil && c.cancels(j) })
				wanted = wanted || j.root().mishaps[halfDone] && j.parent.inLine(func(j *job) bool { return j.toldToDrop })
				r.require(runsOnce, wanted || j.lostAncestor() != nil || r.isErased(j) || j.kind == discarded.Name(), j, "was cancelled, and nobody asked for that (its parent is %s)", j.parent)
			}
		},
		ended: func() {
			r.eachJob(func(j *job) {
				children := j.childrenOf(j.Generation)
				blameless := j.state() == worker.Waiting && slices.ContainsFunc(children, (*job).live) // that one is reported
				r.require(jobsEnd, !j.live() && j.token == "" || blameless, j, "is still %s, with the children %s", j.state(), children)
			})
		},
	}
}
