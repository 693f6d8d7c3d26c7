package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/baton/baton/worker"
)

var brief = define[args]("brief")

// bursts are jobs that take no time, so that workers claim them ahead, with a few long ones that make them hand those
// back. They are costly to check, so only some rounds have one.
func bursts(r *round) feature {
	weight := 0
	if r.partitions == 1 && !hasTenants(r) && newDice(r.seed, "bursts").oneIn(2) {
		weight = 10
	}
	var once sync.Once
	return feature{
		weight: weight,
		handle: func(p *process, w *worker.Worker) { serve(p, w, brief, atOneGo) },
		produce: func(d dice, a args) {
			first := false
			once.Do(func() { first = true })
			if first {
				r.burst(d, a.Name)
			}
		},
		check: check{changed: func(ch *change) {
			if ch.began != nil && ch.job.kind == brief.Name() && r.claimsOf(ch.by) > 2*ch.by.concurrency {
				r.count(workload, "jobs claimed ahead")
			}
		}},
	}
}

func (r *round) burst(d dice, name string) {
	batch := make([]args, 400)
	for i := range batch {
		batch[i] = args{Name: fmt.Sprint(name, "+", i), Seed: d.Uint32() | 1, Key: "a"} // an odd seed never snoozes
		if i > 250 && d.oneIn(30) {
			batch[i].Pace = 20 * time.Millisecond
		}
		r.locked(func() { r.expect(batch[i]) })
	}
	ids, err := brief.EnqueueMany(context.Background(), r.producer.client, batch, worker.Priority(3))
	for i, id := range ids {
		r.accept(id, batch[i], err)
	}
}

func (r *round) claimsOf(p *process) (claims int) {
	for c := range r.claims {
		if c.process == p {
			claims++
		}
	}
	return claims
}
