package queue

import (
	"context"

	"github.com/baton/baton/internal/job"
)

// A Handle lets Baton's other packages reach the Store inside a public type that embeds it, without
// that type exporting anything.
type Handle struct {
	store   *Store
	enqueue Enqueuer
}

// An Enqueuer takes jobs, as [Store.Enqueue] does.
type Enqueuer func(context.Context, []job.Spec) ([]Enqueued, error)

// NewHandle wraps a Store.
func NewHandle(s *Store) Handle { return Handle{s, s.Enqueue} }

func (h Handle) unwrap() *Store { return h.store }

// Of returns the Store inside a value that embeds a Handle, such as a *worker.Client.
func Of(holder interface{ unwrap() *Store }) *Store { return holder.unwrap() }

func (h *Handle) enqueuer() *Enqueuer { return &h.enqueue }

type enqueuing interface{ enqueuer() *Enqueuer }

// EnqueuerOf returns where the enqueues of a value that embeds a Handle go.
func EnqueuerOf(holder enqueuing) Enqueuer { return *holder.enqueuer() }

// Divert sends them elsewhere than to its Store.
func Divert(holder enqueuing, to Enqueuer) { *holder.enqueuer() = to }
