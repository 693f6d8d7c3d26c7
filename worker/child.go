package worker

import (
	"context"
	"encoding/json"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
)

// A Child is a job for iteration.FanOut to start. The zero value starts none.
type Child struct{ childLink }

// An Item says which item of a fan-out's source a child is for.
type Item = struct {
	Number  int64           `json:"number"`           // as iteration.Row gives it
	Args    json.RawMessage `json:"args,omitzero"`    // the child's, with secrets redacted
	Partial bool            `json:"partial,omitzero"` // they are over 1 KiB, so Args has only their shortest fields
}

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
