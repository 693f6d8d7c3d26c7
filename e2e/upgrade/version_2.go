//go:build !released

package main

import (
	"context"
	"time"

	"github.com/baton/baton/worker"
)

type purgeV2 struct {
	N      int64  `json:"n"`
	Tenant string `json:"tenant"`
}

var purge = worker.Define[purgeV2](purgeKind, worker.Version(2, func(old purgeV1) (purgeV2, error) {
	return purgeV2{old.N, "tenant " + old.Company}, nil
}))

func init() {
	cases["version 2"] = enqueueing(purge, purgeV2{2, "globex"}, worker.Priority(9))
	cases["version 2, later"] = enqueueing(purge, purgeV2{3, "initech"}, worker.After(500*time.Millisecond))
	handlers = append(handlers, func(a *app, w *worker.Worker) {
		purge.Handle(w, func(ctx context.Context, job *worker.Job[purgeV2]) error {
			return a.purge(ctx, job, job.Args.N, job.Args.Tenant)
		})
	})
}
