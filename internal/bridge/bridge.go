// Package bridge is the one way for a package of Baton's to reach what is inside another's public type.
//
// Package iteration is given a worker.Job and needs its run, and admin is given a worker.Client and needs
// its keys. Exported methods for those would be public API. So each such type embeds a [Link] under an
// unexported name, whose own method is unexported too, and the functions here follow it. They are all that
// crosses:
//
//	*worker.Client  Store, Enqueue, WithEnqueuer, Headers, HasHooks
//	*worker.Worker  Engine
//	worker.AnyJob   Run
//	worker.Child    Spawner
//	*sqldb.DB       Database
//
// Nothing is registered or looked up, and to pass any other type does not compile.
package bridge

import (
	"context"

	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/sqlstore"
)

// A Link leads from the public type that embeds it to a T.
type Link[T any] struct{ to T }

// To returns a link, for a constructor.
func To[T any](inner T) Link[T] { return Link[T]{inner} }

func (l *Link[T]) follow() *T { return &l.to }

// Linked is a public type that embeds a Link[T].
type Linked[T any] interface{ follow() *T }

// A Client is what is inside a *worker.Client.
type Client struct {
	Store   *queue.Store
	Enqueue Enqueuer
	Hooks   []func(ctx context.Context, kind string, headers map[string]string) // of worker.OnEnqueue
}

// An Enqueuer takes jobs, as queue.Store.Enqueue does.
type Enqueuer func(context.Context, []job.Spec) ([]queue.Enqueued, error)

// Store returns the keys of a *worker.Client.
func Store(client Linked[Client]) *queue.Store { return client.follow().Store }

// Enqueue gives jobs to wherever a *worker.Client sends them.
func Enqueue(ctx context.Context, client Linked[Client], specs []job.Spec) ([]queue.Enqueued, error) {
	return client.follow().Enqueue(ctx, specs)
}

// WithEnqueuer returns a copy of a *worker.Client whose jobs go elsewhere than to its Store.
func WithEnqueuer[C any, P interface {
	*C
	Linked[Client]
}](client P, enqueue Enqueuer) P {
	diverted := P(new(*client))
	diverted.follow().Enqueue = enqueue
	return diverted
}

// Engine returns that of a *worker.Worker.
func Engine(worker Linked[*engine.Engine]) *engine.Engine { return *worker.follow() }

// A Job is a worker.AnyJob.
type Job = Linked[*run.Run]

// Run returns the claim on a job.
func Run(job Job) *run.Run { return *job.follow() }

// Database returns the tables of a *sqldb.DB[Tx]. Its link is to any, since go doc shows an embedded field
// that has type arguments. The method Within is asked for only to tie Tx to the DB's own.
func Database[Tx, C any](db interface {
	Linked[any]
	Within(Tx, C) C
},
) *sqlstore.DB[Tx] {
	return (*db.follow()).(*sqlstore.DB[Tx])
}
