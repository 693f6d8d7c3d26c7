package recurring

import (
	"context"
	"fmt"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/tasks"
	"github.com/baton/baton/worker"
)

// ErrNotFound is wrapped by the error for a key that no task has.
var ErrNotFound = errNotFound

var errNotFound = tasks.ErrNoTask

// Put adds a task, or replaces the one with its key. A paused task stays paused, and putting the same
// task again changes nothing. If a worker has published the kind, the arguments are checked as by
// worker.Client.Enqueue.
//
// A change to a declared task lasts until its declaration next changes.
func Put(ctx context.Context, c *worker.Client, task Task) error {
	s, d := bridge.Store(c), draft{Task: task}
	var err error
	d.args, err = task.check()
	if err == nil {
		err = d.consult(ctx, s)
	}
	if err == nil {
		err = d.keepIfStored(ctx, s)
	}
	if err == nil {
		err = d.misfit
	}
	if err == nil {
		err = tasks.In(s.Keyspace).Put(ctx, task.Key, d.definition())
	}
	return task.fault(err)
}

// Pause stops a task from making jobs until [Resume], whatever is deployed meanwhile.
func Pause(ctx context.Context, c *worker.Client, key string) error {
	return Task{Key: key}.fault(tasks.In(bridge.Store(c).Keyspace).Pause(ctx, key))
}

// Resume lets a paused task carry on from now. The times that it was paused for get no jobs.
func Resume(ctx context.Context, c *worker.Client, key string) error {
	return Task{Key: key}.fault(tasks.In(bridge.Store(c).Keyspace).Resume(ctx, key))
}

// Remove removes a task, but not the jobs that it has made. A declared task comes back when its
// declaration next changes, if it is still in it.
func Remove(ctx context.Context, c *worker.Client, key string) error {
	_, err := tasks.In(bridge.Store(c).Keyspace).Task(ctx, key)
	if err == nil {
		err = tasks.In(bridge.Store(c).Keyspace).Remove(ctx, key)
	}
	return Task{Key: key}.fault(err)
}

// A Status is a task and how it is doing. Its times are in the task's zone.
type Status struct {
	Task
	DeclaredBy string        `json:"declared_by,omitempty"` // the Name of a Scheduler; empty if added by Put
	Paused     bool          `json:"paused"`
	Next       time.Time     `json:"next,omitzero"`      // zero while paused
	Overdue    time.Duration `json:"-"`                  // how long ago Next was, by Redis's clock
	Last       time.Time     `json:"last,omitzero"`      // the latest time that got a job
	LastJob    string        `json:"last_job,omitempty"` // that job's ID
	Skipped    int64         `json:"skipped,omitempty"`  // times that met NoOverlap or a duplicate of the job
	Error      string        `json:"error,omitempty"`    // why the task cannot make its job

	SkippedInARow int64 `json:"skipped_in_a_row,omitempty"` // since it last made a job
}

// Get returns one task.
func Get(ctx context.Context, c *worker.Client, key string) (Status, error) {
	page, err := tasks.In(bridge.Store(c).Keyspace).Task(ctx, key)
	if err != nil {
		return Status{}, Task{Key: key}.fault(err)
	}
	return statusOf(page.Tasks[0], page.Now), nil
}

// A Page is some tasks, in the order of their keys.
type Page struct {
	Tasks []Status
	Total int    // on all pages
	After string // what to give List for the next page; empty on the last
}

const maxPage = 1000

// List returns up to limit tasks, at most 1,000, whose keys follow after. Start with "".
func List(ctx context.Context, c *worker.Client, after string, limit int) (Page, error) {
	if limit < 1 || limit > maxPage {
		return Page{}, fmt.Errorf("listing recurring tasks: the limit is %d, and must be from 1 to %d", limit, maxPage)
	}
	stored, err := tasks.In(bridge.Store(c).Keyspace).Tasks(ctx, after, limit+1)
	if err != nil {
		return Page{}, fmt.Errorf("listing recurring tasks: %w", err)
	}
	page := Page{Total: stored.Total}
	if len(stored.Tasks) > limit {
		stored.Tasks, page.After = stored.Tasks[:limit], stored.Tasks[limit-1].Key
	}
	for _, task := range stored.Tasks {
		page.Tasks = append(page.Tasks, statusOf(task, stored.Now))
	}
	return page, nil
}

// Behind returns the tasks that are overdue, cannot make their jobs or are being skipped. It reads no others, and
// gives up to 500 that are overdue and 500 of the rest, those that have been so longest.
func Behind(ctx context.Context, c *worker.Client) ([]Status, error) {
	page, err := tasks.In(bridge.Store(c).Keyspace).Behind(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing recurring tasks: %w", err)
	}
	var behind []Status
	for _, task := range page.Tasks {
		if status := statusOf(task, page.Now); status.Overdue > 0 || status.SkippedInARow > 0 {
			behind = append(behind, status)
		}
	}
	return behind, nil
}

func statusOf(stored tasks.Task, now time.Time) Status {
	status := Status{
		DeclaredBy: stored.Owner, Paused: stored.Paused,
		LastJob: stored.LastJob, Skipped: stored.Skipped, SkippedInARow: stored.SkippedInARow(), Error: stored.Error,
	}
	task, schedule, err := decode(stored)
	status.Task = task
	if err != nil {
		status.Error = err.Error()
		if !stored.Paused {
			status.Overdue = max(now.Sub(stored.Through.Time()), 0)
			status.Next = stored.Through.Time()
		}
		return status
	}
	if stored.Last != 0 {
		status.Last = stored.Last.Time().In(schedule.zone)
	}
	if !stored.Paused {
		status.Next = schedule.Next(stored.Through.Time())
		status.Overdue = max(now.Sub(status.Next), 0)
	}
	return status
}
