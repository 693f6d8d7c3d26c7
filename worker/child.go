package worker

import (
	"context"

	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/store"
)

// A Child is a job for iteration.FanOut to start. The zero value starts none.
type Child = run.Child

// Child describes a job for iteration.FanOut to start. One that turns out to be a duplicate is not
// started, and counts as cancelled.
func (k *Kind[A]) Child(args A, options ...EnqueueOption) Child {
	return run.NewChild(func(ctx context.Context, parent run.Holder) (store.Spec, error) {
		specs, err := k.specs(ctx, parent.(AnyJob).raw().client, []A{args}, options, &run.Of(parent).Record)
		if err != nil {
			return store.Spec{}, err
		}
		return specs[0], nil
	})
}
