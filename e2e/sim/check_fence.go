package main

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/internal/testkit/must"
)

// checkFence requires that only the holder of a claim writes for a job, and that its handler has been told to stop
// by the time that the job is taken from it.
func checkFence(r *round) check {
	return check{
		changed: func(ch *change) {
			j := ch.job
			if ch.committed {
				r.require(fenced, j.claim != nil && j.claim.process == ch.by, j, "took a commit from %s, which does not hold it", ch.by.name)
			}
			c := ch.ended
			if c == nil {
				return
			}
			if c.process != ch.by {
				recovered := ch.has("crashed") || ch.has("interrupted") || !ch.was.live()
				r.require(fenced, recovered && !c.troubled.IsZero(), j, "was taken from %s by %s, and not for a lapsed lease", c.process.name, ch.by.name)
				c.leaseLost = r.lostLease(c)
			}
			if c.run != nil && !c.leaseLost {
				r.require(fenced, !c.run.active(), j, "left %s while its handler ran on", c.process.name)
			}
		},
		started: func(x *run) {
			j := x.job
			runsOn := func(c *claim) bool { return c.run != nil && c.run.active() && !c.leaseLost }
			twice := runsOn(x.claim) && slices.ContainsFunc(j.claims, func(c *claim) bool { return c != x.claim && runsOn(c) })
			r.require(fenced, !twice, j, "runs twice at once")
		},
	}
}

// lostLease reports whether a claim's worker has no lease, and would still have one but for a rollback. It cannot
// know that, so its handler may run on beside the next. Its writes must be refused all the same.
func (r *round) lostLease(c *claim) bool {
	leases := c.job.partition + "leases"
	worker, _, _ := strings.Cut(c.token, ".")
	holders, _ := r.redis.data.ZMembers(leases)
	if slices.Contains(holders, worker) {
		return false
	}
	return r.lostWrite("a claim taken early, after a rollback of its lease", func(write []string) bool {
		renewal := write[0] == "ZADD" && write[1] == leases && write[3] == worker
		return renewal && must.Get(strconv.ParseInt(write[2], 10, 64)) > time.Now().UnixMilli()
	})
}
