package main

import (
	"time"
)

// checkRepeats looks at each unit that runs again after it had finished.
func checkRepeats(r *round) check {
	return check{unit: func(x *run, unit int) {
		first, again := x.life.finished[unit]
		earlier := first.run
		switch {
		case x.claim != x.job.claim: // it has lost the job, and has yet to find out
		case !again:
			r.count(checked, string(noRepeat))
		case earlier.parallel && (earlier.failed || earlier.unitFailed) || earlier.exports && earlier.claim.storeFailed:
			r.count(excused, "a unit repeated after a parallel loop or an upload failed")
		case earlier.claim.handedBack && !earlier.claim.cutOff && !earlier.cancelled:
			r.require(noRepeat, false, x.job, "ran unit %d again", unit)
		default:
			// Commits may have been held up from the first fault on.
			stopped := earlier.claim.troubled
			if stopped.IsZero() {
				stopped = earlier.claim.ended
			}
			lost := stopped.Sub(first.at)
			r.require(fewRepeats, lost < earlier.commitsWithin(), x.job, "ran unit %d again, which had finished %v before any fault", unit, lost)
		}
	}}
}

// commitsWithin is how long a finished unit may go uncommitted: the time between commits, the wait for a boundary or
// for an earlier unit of a parallel loop, and the way to Redis.
func (x *run) commitsWithin() time.Duration {
	within := 100*time.Millisecond + 3*x.args.slowestUnit() + 10*x.latency
	if x.exports {
		within += spillEvery + 20*x.latency
	}
	return within
}

// checkRecovery requires that the jobs of dead workers are taken back in time: 15 s with the default lease. While
// faults go on there may be no worker to do that, so the time counts from the calm.
func checkRecovery(r *round) check {
	return check{calmed: func() {
		var orphans []*claim
		r.locked(func() {
			for c := range r.claims {
				if c.process.dead {
					orphans = append(orphans, c)
				}
			}
		})
		within := r.lease * 15 / 8
		time.AfterFunc(within, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			for _, c := range orphans {
				r.require(recovers, !r.claims[c], c.job, "is still held by %s, %v after the last fault", c.process.name, within)
			}
		})
	}}
}
