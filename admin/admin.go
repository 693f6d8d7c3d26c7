// Package admin looks at and acts on a whole fleet. The dashboard and the command line are built on it.
//
// No call scans the keyspace or holds Redis for more than a few milliseconds, and none costs more as the
// backlog grows. Counts are exact unless they say otherwise, though a job that moves during a call may show
// in both its states or in neither. A call fails if any partition does, rather than pass a part off as the whole.
//
// The values of arguments marked with worker.Secret never leave this package: not in arguments, results,
// errors, timelines, row errors, tags or limit keys, and no search finds them. Everything else is users'
// text, which the caller must escape for wherever it goes.
package admin

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/worker"
)

// An Admin is a view of one fleet. It keeps no state, and is safe for concurrent use.
type Admin struct {
	client *worker.Client
	store  *queue.Store
}

// New returns the Admin of a client's fleet.
func New(client *worker.Client) *Admin { return &Admin{client, bridge.Store(client)} }

// Client returns the client that the Admin was made with, which enqueues jobs and pauses queues.
func (a *Admin) Client() *worker.Client { return a.client }

// States returns every state, in the order of a job's life.
func States() (states []worker.State) {
	for _, state := range job.States() {
		if state != job.Pending { // no list has such a job
			states = append(states, worker.State(state))
		}
	}
	return states
}

// A Load is how many jobs there are somewhere, and who serves them.
type Load struct {
	// Jobs leaves out the states that have none. Completed counts only the jobs that were kept.
	Jobs    map[worker.State]int64 `json:"jobs"`
	Oldest  time.Duration          `json:"oldest"`  // the longest that a ready job has waited
	Held    time.Duration          `json:"held"`    // the longest that a job has waited for a limit or a rate
	Workers int                    `json:"workers"` // those that take all such jobs, whatever their version, and are not stopping
}

func (l *Load) add(count queue.LaneCount) {
	l.Oldest, l.Held = max(l.Oldest, count.Oldest), max(l.Held, count.Held)
	for state, n := range count.Jobs {
		l.Jobs[worker.State(state)] += n
	}
}

// An Overview is a fleet at one moment.
type Overview struct {
	Load
	Queues []Queue `json:"queues"` // by name: those that have jobs, have workers or are paused
	// Tenants are those that are paused, by name, then those that are running jobs, with the most slots first.
	// There is no list of the others: see [Admin.Tenant].
	Tenants []Tenant `json:"tenants"`

	workers []queue.WorkerInfo
}

// WorkersOf counts the workers that take a kind in a queue, and are not stopping. It need have no jobs.
func (o *Overview) WorkersOf(lane Lane) int {
	return queue.Census{Workers: o.workers}.Serving(queue.LaneCount{LaneName: job.LaneName(lane)})
}

// A Queue is one queue's part of an [Overview].
type Queue struct {
	Name   string `json:"name"`
	Paused bool   `json:"paused"`
	Load
	Kinds []QueueKind `json:"kinds"` // by name: those that have jobs in it
}

// A QueueKind is one kind's part of a [Queue].
type QueueKind struct {
	Name string `json:"name"`
	Load
}

// Overview counts every job, by state, queue and kind.
func (a *Admin) Overview(ctx context.Context) (*Overview, error) {
	census, err := a.store.Census(ctx, 0)
	if err != nil {
		return nil, err
	}
	pausedTenants, err := a.store.PausedTenants(ctx)
	if err != nil {
		return nil, err
	}
	return overviewOf(census, pausedTenants), nil
}

func overviewOf(census queue.Census, pausedTenants []string) *Overview {
	newLoad := func() Load { return Load{Jobs: map[worker.State]int64{}} }
	queues := map[string]*Queue{}
	named := func(name string) *Queue {
		if queues[name] == nil {
			queues[name] = &Queue{Name: name, Load: newLoad(), Kinds: []QueueKind{}}
		}
		return queues[name]
	}
	serving := slices.DeleteFunc(slices.Clone(census.Workers), func(w queue.WorkerInfo) bool { return w.Stopping })
	o := &Overview{Load: newLoad(), Queues: []Queue{}, Tenants: activeTenants(census.Running, pausedTenants), workers: serving}
	o.Workers = len(serving)
	for _, w := range serving {
		for _, name := range w.Queues {
			named(name).Workers++
		}
	}
	for _, name := range census.Paused {
		named(name).Paused = true
	}
	for _, lane := range census.Lanes {
		q, kind := named(lane.Queue), QueueKind{lane.Kind, newLoad()}
		kind.Workers = census.Serving(lane)
		o.add(lane)
		q.add(lane)
		kind.add(lane)
		q.Kinds = append(q.Kinds, kind)
	}
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		o.Queues = append(o.Queues, *queues[name])
	}
	return o
}

// A Kind is a kind as a worker has published it.
type Kind struct {
	Name   string   `json:"name"`
	Queue  string   `json:"queue"`
	Fields []string `json:"fields,omitempty"` // nil unless the arguments are a struct
	Secret []string `json:"secret,omitempty"`
}

// Kinds returns every kind that a worker has ever handled, by name.
func (a *Admin) Kinds(ctx context.Context) ([]Kind, error) {
	catalog, err := a.store.Catalog(ctx)
	kinds := []Kind{}
	for _, name := range slices.Sorted(maps.Keys(catalog.Kinds)) {
		k := catalog.Kinds[name]
		kinds = append(kinds, Kind{name, k.Queue, slices.Clone(k.Fields), slices.Clone(k.Secret)})
	}
	return kinds, err
}
