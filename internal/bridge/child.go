package bridge

import (
	"context"

	"github.com/baton/baton/internal/codec"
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

// A Spawn is a child that is ready to be started.
type Spawn struct {
	job.Spec
	Item []byte // a job.Item as JSON
}

// Spawn makes and places the *worker.Child for the item of a number. For the zero Child it has no ID.
func (s Spawner) Spawn(ctx context.Context, child Linked[Child], number int64) (Spawn, error) {
	describe := *child.follow()
	if describe == nil {
		return Spawn{}, nil
	}
	spec, err := describe(ctx, s.parent, s.inherited)
	if err != nil {
		return Spawn{}, run.Permanent(err)
	}
	Run(s.parent).Host.Store.Place(&spec)
	item, err := s.inherited.ItemOf(spec, number)
	return Spawn{spec, codec.EncodeOwn(item)}, err
}
