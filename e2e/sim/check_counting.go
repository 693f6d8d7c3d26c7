package main

import (
	"github.com/baton/baton/worker"
)

// checkCounting compares a job's counts of errors and crashes with how each of its claims ended.
func checkCounting(r *round) check {
	return check{changed: func(ch *change) {
		j, c := ch.job, ch.ended
		if !j.exists || ch.created {
			return
		}
		errors, crashes := j.Errors-ch.was.Errors, j.Crashes-ch.was.Crashes
		if c == nil {
			r.require(countedApart, errors == 0 && crashes == 0 && j.Attempts <= ch.was.Attempts, j, "was charged while no claim ended")
			return
		}
		x, untroubled := c.run, c.troubled.IsZero()
		failed := x != nil && x.failed
		switch {
		case !c.handedBack:
			r.require(countedApart, errors == 0 && crashes <= 1 && j.Attempts <= ch.was.Attempts, j, "was charged an error for a crash")
		case failed:
			r.require(countedApart, errors <= 1 && crashes == 0, j, "was charged %d errors and %d crashes for one error", errors, crashes)
		case untroubled || x != nil: // a fault can fail a job before its handler, by failing a read
			r.require(countedApart, errors == 0 && crashes == 0 && j.Attempts <= ch.was.Attempts, j, "was charged for a run that did not fail")
		}
		if errors > 0 && untroubled && x != nil && x.advanced && !x.parallel {
			r.require(countedApart, j.Attempts == 1, j, "has spent %d attempts, though it has just made progress", j.Attempts)
		}
		if ch.ending == worker.Dead {
			earned := errors > 0 && (x != nil && x.permanent || j.Attempts >= maxAttempts) || crashes > 0 && j.Crashes >= 5
			r.require(countedApart, earned, j, "is dead after %d attempts and %d crashes: %s", j.Attempts, j.Crashes, j.Error)
		}
	}}
}
