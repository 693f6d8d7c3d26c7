//go:build released

package main

import (
	"context"

	"github.com/baton/baton/worker"
)

var purge = worker.Define[purgeV1](purgeKind)

func init() {
	cases["version 1"] = enqueueing(purge, purgeV1{1, "acme"})
	handlers = append(handlers, func(a *app, w *worker.Worker) {
		purge.Handle(w, func(ctx context.Context, job *worker.Job[purgeV1]) error {
			return a.purge(ctx, job, job.Args.N, job.Args.Company)
		})
	})
}
