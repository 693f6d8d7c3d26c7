package worker

import (
	"context"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
)

// A Child is a job for iteration.FanOut to start. The zero value starts none.
type Child struct{ childLink }

type childLink = bridge.Link[bridge.Child]

// Child describes a job for iteration.FanOut to start. One that turns out to be a duplicate is not
// started, and counts as cancelled. It has its parent's tags and secret fields as well as its own, and its
// parent's headers where it sets none of that name. Unless its kind names a tenant, it has its parent's.
func (k *Kind[A]) Child(args A, options ...EnqueueOption) Child {
	describe := func(ctx context.Context, parent bridge.Job, inherited *job.Parent) (job.Spec, error) {
		specs, err := k.specs(ctx, parent.(AnyJob).raw().client, []A{args}, options, inherited)
		if err != nil {
			return job.Spec{}, err
		}
		return specs[0], nil
	}
	return Child{bridge.To[bridge.Child](describe)}
}
