package admin

import (
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/alerts"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/leftover"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/tasks"
)

// An eraser is one call of Erase. Each step finds its work anew, so a later call needs nothing of an earlier one.
type eraser struct {
	Erasure
	store     *queue.Store
	tag, name string // as it is stored, and as it was given
	taskKeys  []string
	erased    Erased
}

func (r *eraser) cannotReach(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.erased.Unreached, text) {
		r.erased.Unreached = append(r.erased.Unreached, text)
	}
}

func (r *eraser) survey(ctx context.Context) error {
	jobs, files, err := r.store.SurveyTag(ctx, r.tag)
	if err != nil {
		return err
	}
	slices.Sort(files)
	r.erased.Jobs, r.erased.Exports = jobs, append(r.erased.Exports, slices.Compact(files)...)
	r.cannotReach("Uploads, finished exports, and what handlers wrote to your own tables or elsewhere.")
	r.cannotReach("Logs, traces, and the backups of Redis, the databases and the stores.")
	if len(r.Databases) == 0 {
		r.cannotReach("Baton's tables in SQL, if you use them: no database was given.")
	}
	return r.surveyTasks(ctx)
}

func (r *eraser) surveyTasks(ctx context.Context) error {
	own, doubtful, err := tasks.Naming(ctx, r.store, r.name)
	if r.Tenant == "" { // a task has no tags
		own, doubtful = nil, append(doubtful, own...)
	}
	for _, task := range doubtful {
		r.cannotReach("The recurring task %q, whose arguments hold that name: remove it if it belongs here.", task.Key)
	}
	for _, task := range own {
		r.taskKeys = append(r.taskKeys, task.Key)
		if task.Owner != "" {
			r.cannotReach("The declaration of the recurring task %q: take it out of the scheduler %q, or a deploy brings it back.", task.Key, task.Owner)
		}
	}
	if r.DryRun {
		r.erased.Tasks = len(own)
	}
	return err
}

// eraseTasks sees to the alerts first, while a later call could still find the tasks, and then to any that fired meanwhile.
func (r *eraser) eraseTasks(ctx context.Context) error {
	if len(r.taskKeys) == 0 {
		return nil
	}
	if err := alerts.In(r.store.Keyspace).EraseTasks(ctx, r.taskKeys); err != nil {
		return err
	}
	for _, key := range r.taskKeys {
		if err := tasks.In(r.store.Keyspace).Remove(ctx, key); err != nil {
			return err
		}
		r.erased.Tasks++
	}
	return alerts.In(r.store.Keyspace).EraseTasks(ctx, r.taskKeys)
}

func (r *eraser) erasePause(ctx context.Context) error {
	if r.Tenant == "" {
		return nil
	}
	return r.store.PauseTenant(ctx, r.Tenant, false)
}

func (r *eraser) erasePending(ctx context.Context) error {
	for _, db := range r.Databases {
		erased, err := bridge.Eraser(db).ErasePending(ctx, r.store, r.tag)
		r.erased.Pending += erased
		if err != nil {
			return fmt.Errorf("the SQL outbox: %w", err)
		}
	}
	return nil
}

func (r *eraser) eraseLoops(ctx context.Context) error {
	for _, db := range r.Databases {
		erased, err := bridge.Eraser(db).EraseLoops(ctx, r.store, r.tag)
		r.erased.Loops += erased
		if err != nil {
			return fmt.Errorf("the SQL rows of loops: %w", err)
		}
	}
	return nil
}

// eraseSegments removes those of every job that has ended, as a worker would: nothing says whose they were. It opens
// no store itself, since a directory of the same name on this machine would pass for an empty one.
func (r *eraser) eraseSegments(ctx context.Context) error {
	var sweeper leftover.Sweeper
	for _, bucket := range r.Stores {
		sweeper.Remember(bucket)
	}
	for _, p := range r.store.Partitions {
		names, again, err := p.AllLeftovers(ctx)
		if err != nil {
			return err
		}
		for _, name := range names {
			url := leftover.StoreOf(name)
			if !slices.ContainsFunc(r.Stores, func(b checkpoint.Bucket) bool { return b.URL() == url }) {
				r.cannotReach("Segments of unfinished exports in %s, until a worker removes them: that store was not given.", url)
				continue
			}
			if err := sweeper.Sweep(ctx, name); err != nil {
				return fmt.Errorf("the segments in %s: %w", url, err)
			}
			if err := p.Swept(ctx, name); err != nil {
				return err
			}
		}
		for _, name := range again {
			r.cannotReach("A segment that a frozen worker may yet upload to %s: a worker looks again within two hours.", leftover.StoreOf(name))
		}
	}
	return nil
}
