package testutil

import (
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/worker"
)

// A Pending job has been enqueued and has not ended.
type Pending[A any] struct {
	ID       string
	Args     A
	Queue    string
	Priority int
	State    worker.State
	Due      time.Time // if it is scheduled
	Tags     []string
	Headers  map[string]string
}

// Enqueued returns the jobs of a kind that have not ended, in the order that they were enqueued.
func Enqueued[A any](e *Env, kind *worker.Kind[A]) []Pending[A] {
	e.t.Helper()
	var pending []Pending[A]
	for _, p := range bridge.Store(e.Client).Partitions {
		jobs, err := p.AllJobs(e.t.Context())
		e.check(err)
		for _, job := range jobs {
			if job.Kind == kind.Name() && !job.State.Ended() {
				found := Pending[A]{
					ID: job.ID, Queue: job.Queue, Priority: job.Priority, State: worker.State(job.State),
					Due: job.Due.Time(), Tags: job.Tags, Headers: job.Headers(),
				}
				e.check(codec.Unmarshal(job.Args(), &found.Args))
				pending = append(pending, found)
			}
		}
	}
	slices.SortFunc(pending, func(a, b Pending[A]) int { return strings.Compare(a.ID, b.ID) })
	return pending
}
