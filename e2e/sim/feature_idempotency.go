package main

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/testkit/must"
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
			j.pin = pinOf(ch)
			// One that an operator brought back may have lost its key meanwhile.
			holders := r.jobsLike(j.args.Key, func(other *job) bool {
				return other != j && !other.steered && (other.live() || time.Since(other.endedAt) < remember-time.Second/10)
			}, j.kind)
			holders = slices.DeleteFunc(holders, func(other *job) bool {
				return other.partition != j.partition && (r.lostPin(other) || r.lostPin(j))
			})
			r.require(limits, len(holders) == 0, j, "was created with the idempotency key of %s", holders)
		}},
	}
}

// pinOf returns the token that a new job came with. Its record does not keep that.
func pinOf(ch *change) string {
	var meta struct{ Pin string }
	must.Do(json.Unmarshal([]byte(ch.command[slices.Index(ch.command, ch.job.id)+1]), &meta))
	return meta.Pin
}

// lostPin reports whether a rollback has undone the granting or the voiding of a job's token. Nothing else keeps
// two partitions from holding one key.
func (m *model) lostPin(j *job) bool {
	return m.lostWrite("an idempotency key held twice, after a rollback of its pin", func(write []string) bool {
		_, name := splitKey(write[1])
		return write[0] == "HSET" && name == "pins" && strings.HasSuffix(write[3], " "+j.pin) || name == "void:"+j.pin
	})
}
