package main

import (
	"context"
	"slices"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

var changing = define[args]("changing list")

// changingLists come in another order from a job's third claim on. A loop by key must carry on. One by position may
// fail, but never complete with a unit left out or done twice.
func changingLists(r *round) feature {
	return feature{
		weight: 3,
		handle: func(p *process, w *worker.Worker) {
			serve(p, w, changing, func(ctx context.Context, x *run) error {
				list := x.args.units()
				x.locked(func() {
					if slices.Index(x.job.claims, x.claim) >= 2 {
						slices.Reverse(list)
					}
				})
				if x.args.Seed%3 == 0 {
					return fold(ctx, x, iteration.Slice(list), false, 1)
				}
				return fold(ctx, x, iteration.Keyed(list, itself), false, 1)
			})
		},
		produce: func(d dice, a args) { r.enqueue(changing, d, a) },
	}
}
