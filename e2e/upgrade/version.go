package main

import (
	"context"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

// purgeKind has one shape of arguments in a release, and another in the checkout.
const purgeKind = "purge"

type purgeV1 struct {
	N       int64  `json:"n"`
	Company string `json:"company"`
}

func (a *app) purge(ctx context.Context, job worker.AnyJob, n int64, whose string) error {
	return iteration.Do(ctx, job, "purge", func(ctx context.Context) error {
		a.unit(ctx, purgeKind, n, whose)
		return nil
	})
}
