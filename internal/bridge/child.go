package bridge

import (
	"context"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/run"
)

// A Child is what is inside a worker.Child. It makes the job once its parent is known, and is nil for none.
type Child func(ctx context.Context, parent Job, inherited *job.Parent) (job.Spec, error)

// A Spawner makes the children of one job. It is safe for concurrent use.
type Spawner struct {
	parent    Job
	inherited *job.Parent
}

// NewSpawner works out what a job's children inherit.
func NewSpawner(parent Job) Spawner {
	r := Run(parent)
	return Spawner{parent, job.NewParent(&r.Job, r.Kind.Secret)}
}

// Spec makes and places a *worker.Child. For the zero Child it returns a Spec with no ID.
func (s Spawner) Spec(ctx context.Context, child Linked[Child]) (job.Spec, error) {
	describe := *child.follow()
	if describe == nil {
		return job.Spec{}, nil
	}
	spec, err := describe(ctx, s.parent, s.inherited)
	Run(s.parent).Host.Store.Place(&spec)
	return spec, run.Permanent(err)
}
