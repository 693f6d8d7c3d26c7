package main

import (
	"context"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/worker"
)

const latestVersion = 2

// wrapped is the shape of the arguments in version 2.
type wrapped struct {
	Key  string `json:"key"`
	Args args   `json:"args"`
}

func wrap(a args) (wrapped, error) { return wrapped{a.Key, a}, nil }

var (
	version1 = define[args]("versioned", worker.LimitPer(1, "key"))
	version2 = define[wrapped]("versioned", worker.LimitPer(1, "key"), worker.Version(2, wrap))
)

// versions of one kind are enqueued and run side by side, under one limit.
func versions(r *round) feature {
	return feature{
		weight: 3,
		handle: func(p *process, w *worker.Worker) {
			if p.version == 1 {
				serve(p, w, version1, countUp)
				return
			}
			version2.Handle(w, func(ctx context.Context, job *worker.Job[wrapped]) error {
				return p.runHandler(ctx, job.RawJob, job.Args.Args, countUp)
			})
		},
		produce: func(d dice, a args) {
			a.Units = min(a.Units, 6)
			if d.oneIn(2) {
				r.enqueue(version1, d, a)
				return
			}
			r.locked(func() { r.expect(a) })
			id, err := version2.Enqueue(context.Background(), r.producer.client, must.Get(wrap(a)))
			r.accept(id, a, err)
		},
		check: check{
			changed: func(ch *change) {
				if j := ch.job; ch.began != nil && j.kind == version1.Name() && j.payload.Inner != nil {
					r.require(noGuessing, ch.by.version == 2, j, "is of version 2, and was claimed at version 1")
				}
			},
			started: func(x *run) { x.requireLimit(1, version1.Name()) },
		},
	}
}
