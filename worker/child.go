package worker

import (
	"context"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/run"
)

// A Child is a job for iteration.FanOut to start. The zero value starts none.
type Child = run.Child

// Child describes a job for iteration.FanOut to start. One that turns out to be a duplicate is not
// started, and counts as cancelled. It has its parent's tags and secret fields as well as its own, and its
// parent's headers where it sets none of that name.
func (k *Kind[A]) Child(args A, options ...EnqueueOption) Child {
	return run.NewChild(func(ctx context.Context, j run.Holder, parent *job.Parent) (job.Spec, error) {
		specs, err := k.specs(ctx, j.(AnyJob).raw().client, []A{args}, options, parent)
		if err != nil {
			return job.Spec{}, err
		}
		return specs[0], nil
	})
}
