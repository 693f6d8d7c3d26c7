package run

import (
	"context"

	"github.com/baton/baton/internal/job"
)

// A Child is a job that a fan-out is to start. The zero value starts none.
type Child struct {
	spec func(context.Context, Holder, *job.Parent) (job.Spec, error)
}

// NewChild wraps the function that makes the child once its parent is known.
func NewChild(spec func(context.Context, Holder, *job.Parent) (job.Spec, error)) Child {
	return Child{spec}
}

// A Spawner makes the children of one job. It is safe for concurrent use.
type Spawner struct {
	job    Holder
	parent *job.Parent
}

// NewSpawner works out what a job's children inherit.
func NewSpawner(j Holder) Spawner {
	r := Of(j)
	return Spawner{j, job.NewParent(&r.Record, r.Definition.Secret)}
}

// Spec makes and places a child. For the zero Child it returns a Spec with no ID.
func (s Spawner) Spec(ctx context.Context, child Child) (job.Spec, error) {
	if child.spec == nil {
		return job.Spec{}, nil
	}
	spec, err := child.spec(ctx, s.job, s.parent)
	Of(s.job).Store.Place(&spec)
	return spec, Permanent(err)
}
