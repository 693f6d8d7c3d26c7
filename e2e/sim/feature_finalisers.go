package main

import (
	"context"
	"slices"

	"github.com/baton/baton/worker"
)

var (
	finaliser = define[worker.Ended[args]]("finaliser")
	finalised = define[args]("finalised", worker.Finally(finaliser))
)

// finalisers must come once for each ending, and say which it was.
func finalisers(r *round) feature {
	return feature{
		weight: 3,
		handle: func(p *process, w *worker.Worker) {
			serve(p, w, finalised, func(ctx context.Context, x *run) error {
				if x.args.Seed%2 == 0 {
					return atOneGo(ctx, x)
				}
				return countUp(ctx, x)
			})
			finaliser.Handle(w, func(ctx context.Context, job *worker.Job[worker.Ended[args]]) error {
				return p.runHandler(ctx, job.RawJob, job.Args.Args, func(context.Context, *run) error { return nil })
			})
		},
		produce: func(d dice, a args) { r.enqueue(finalised, d, a) },
		check: check{ended: func() {
			told := map[string][]worker.State{}
			r.eachJob(func(j *job) {
				if j.kind == finaliser.Name() {
					told[j.payload.ID] = append(told[j.payload.ID], j.payload.State)
				}
			})
			r.eachJob(func(j *job) {
				if j.kind != finalised.Name() {
					return
				}
				const text = "ended as %v, and had finalisers for %v"
				if r.isErased(j) { // which starts no finaliser
					r.require(exactlyOnce, len(told[j.id]) <= len(j.endings), j, text, j.endings, told[j.id])
					return
				}
				r.require(runsOnce, len(told[j.id]) >= len(j.endings), j, text, j.endings, told[j.id])
				r.require(exactlyOnce, slices.Equal(told[j.id], j.endings), j, text, j.endings, told[j.id])
			})
		}},
	}
}
