package main

import "slices"

// checkFence requires that only the holder of a claim writes for a job, and that its handler has been told to stop
// by the time that the job is taken from it.
func checkFence(r *round) check {
	return check{
		changed: func(ch *change) {
			j := ch.job
			if ch.committed {
				r.require(fenced, j.claim != nil && j.claim.process == ch.by, j, "took a commit from %s, which does not hold it", ch.by.name)
			}
			if c := ch.ended; c != nil && c.process != ch.by {
				recovered := ch.has("crashed") || ch.has("interrupted") || !ch.was.live()
				r.require(fenced, recovered && !c.troubled.IsZero(), j, "was taken from %s by %s, and not for a lapsed lease", c.process.name, ch.by.name)
			}
			if c := ch.ended; c != nil && c.run != nil && !r.leaseWasCut(c) {
				r.require(fenced, !c.run.active(), j, "left %s while its handler ran on", c.process.name)
			}
		},
		started: func(x *run) {
			j := x.job
			twice := slices.ContainsFunc(j.claims, func(c *claim) bool { return c.run != nil && c.run != x && c.run.active() && !r.leaseWasCut(c) })
			r.require(fenced, !twice || !x.active(), j, "runs twice at once")
		},
	}
}
