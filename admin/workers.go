package admin

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/baton/baton/internal/queue"
)

// A Worker is a running worker, as of its last heartbeat.
type Worker struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Version     string    `json:"version"`
	Started     time.Time `json:"started"`
	Concurrency int       `json:"concurrency"`
	Queues      []string  `json:"queues"`
	Kinds       []string  `json:"kinds"`
	Stopping    bool      `json:"stopping"`
	Jobs        []Run     `json:"jobs"` // the longest-running first
}

// A Run is a job on a worker.
type Run struct {
	Job
	Began time.Time `json:"began,omitzero"` // zero until the worker's next heartbeat
	Stuck bool      `json:"stuck,omitzero"` // its context has ended, and its handler has not returned
}

// Workers returns the workers that hold a lease, by name.
func (a *Admin) Workers(ctx context.Context) ([]Worker, error) {
	infos, running, err := a.store.Workers(ctx)
	if err != nil {
		return nil, err
	}
	workers, _, err := a.workersOf(ctx, infos, running)
	return workers, err
}

// workersOf also returns the jobs that are on none of the workers.
func (a *Admin) workersOf(ctx context.Context, infos []queue.WorkerInfo, running []queue.RunningJob) (_ []Worker, orphans []Run, _ error) {
	v, err := a.newViewer(ctx)
	if err != nil {
		return nil, nil, err
	}
	workers, byID := make([]Worker, len(infos)), map[string]*Worker{}
	for i, w := range infos {
		workers[i] = Worker{w.ID, w.Name, w.Version, w.Started.Time(), w.Concurrency, w.Queues, w.Kinds, w.Stopping, []Run{}}
		byID[w.ID] = &workers[i]
	}
	now := time.Now()
	longestFirst := func(a, b queue.RunningJob) int { return cmp.Or(a.Began, now).Compare(cmp.Or(b.Began, now)) }
	for _, stored := range slices.SortedStableFunc(slices.Values(running), longestFirst) {
		job, err := v.summary(ctx, stored.Job, false)
		if err != nil {
			return nil, nil, err
		}
		run := Run{job, stored.Began, stored.Stuck}
		if stored.Lull.Repeats != 0 { // its commits are no checkpoints
			run.Saved = stored.Lull.Repeats.Time()
		}
		if stored.Orphaned {
			orphans = append(orphans, run)
		} else if w := byID[stored.Worker()]; w != nil {
			w.Jobs = append(w.Jobs, run)
		}
	}
	return workers, orphans, nil
}
