package main

import (
	"slices"
	"time"

	"github.com/baton/baton/worker"
)

var (
	untilEnded   = define[args]("unique until ended", worker.Unique(worker.UntilEnded, "key"))
	untilStarted = define[args]("unique until started", worker.Unique(worker.UntilStarted, "key"))
)

func uniqueJobs(r *round) feature {
	holdsKey := func(j *job) bool { return j.live() && (j.kind == untilEnded.Name() || len(j.claims) == 0) }
	return feature{
		weight: 4,
		handle: func(p *process, w *worker.Worker) {
			serve(p, w, untilEnded, countUp)
			serve(p, w, untilStarted, atOneGo)
		},
		produce: func(d dice, a args) {
			asked := time.Now()
			twin := r.enqueue(pick(d, untilEnded, untilStarted), d, a)
			r.locked(func() {
				if twin != nil {
					wasLive := twin.live() || !twin.endedAt.Before(asked)
					r.require(runsOnce, twin.args.Key == a.Key && wasLive, twin, "stood in the way of %s, with no right to its key", a.Name)
				}
			})
		},
		check: check{changed: func(ch *change) {
			j := ch.job
			if slices.Contains([]string{untilEnded.Name(), untilStarted.Name()}, j.kind) && holdsKey(j) {
				holders := r.jobsLike(j.args.Key, holdsKey, j.kind)
				r.require(limits, len(holders) == 1, j, "is not unique among %s", holders)
			}
		}},
	}
}
