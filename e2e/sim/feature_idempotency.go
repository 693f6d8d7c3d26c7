package main

import (
	"time"

	"github.com/baton/baton/worker"
)

const remember = 2 * time.Second

// Its limit key chooses its partition, so jobs with one idempotency key are bound for different ones.
var idempotent = define[args]("idempotent", worker.LimitPer(1, "seed"))

func idempotencyKeys(r *round) feature {
	return feature{
		weight: 2,
		handle: func(p *process, w *worker.Worker) { serve(p, w, idempotent, atOneGo) },
		produce: func(d dice, a args) {
			asked := time.Now()
			rivals := make(chan args, 2)
			rivals <- a
			rivals <- d.newJob()
			twice(func() {
				rival := <-rivals
				rival.Key = a.Key
				twin := r.enqueue(idempotent, rival.dice("options", 0), rival, worker.IdempotencyKey(a.Key, remember))
				r.locked(func() {
					if twin != nil {
						remembered := twin.live() || asked.Sub(twin.endedAt) < remember+2*ttlPrecision
						r.require(runsOnce, twin.args.Key == a.Key && remembered, twin, "stood in the way of %s, with no right to its key", rival.Name)
					}
				})
			})
		},
		check: check{changed: func(ch *change) {
			j := ch.job
			if !ch.created || j.kind != idempotent.Name() {
				return
			}
			// One that an operator brought back may have lost its key meanwhile.
			holders := r.jobsLike(j.args.Key, func(other *job) bool {
				return other != j && !other.steered && (other.live() || time.Since(other.endedAt) < remember-time.Second/10)
			}, j.kind)
			r.require(limits, len(holders) == 0, j, "was created with the idempotency key of %s", holders)
		}},
	}
}
