package recurring

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/tasks"
	"github.com/baton/baton/worker"
)

// A Scheduler is the [worker.Service] that fires recurring tasks: all those in Redis, not only its own.
// The zero value declares none.
type Scheduler struct {
	// Name says whose Tasks these are, such as the program's name, and must outlast deploys. Tasks
	// declared under it earlier and no longer listed are removed. Those of other names, and those added
	// by [Put], are left alone.
	Name string

	// Tasks replace the earlier ones of this Name when the first worker starts with them. Processes of an
	// earlier deploy do not bring theirs back, even if they restart. A rollback does, 10 s after the last
	// process of the later deploy has stopped.
	Tasks []Task
}

// pollInterval is how soon a scheduler notices a change, and must stay well under the scripts' BREAK.
const pollInterval = time.Second

// Run implements [worker.Service]. If a declared task is wrong, it returns an error having changed nothing.
func (s Scheduler) Run(ctx context.Context, w *worker.Worker) error {
	r, err := s.start(w)
	if err != nil {
		return err
	}
	for failing := false; ; {
		pause, err := r.round(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.As(err, new(mistake)):
			return err
		case err != nil && !failing:
			r.log.Warn("cannot fire recurring tasks; trying again", "error", err)
		}
		failing = err != nil
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil
		}
	}
}

// A runner is one call of Run.
type runner struct {
	Scheduler
	store       *queue.Store
	engine      *engine.Engine
	log         *slog.Logger
	drafts      []draft
	declaration *tasks.Declaration // made of the drafts
	held        time.Time          // when Redis last heard of the declaration
	outranked   bool
}

func (s Scheduler) start(w *worker.Worker) (*runner, error) {
	r := &runner{Scheduler: s, store: bridge.Store(w.Client()), engine: bridge.Engine(w), log: w.Logger()}
	if s.Name == "" && len(s.Tasks) == 0 {
		return r, nil
	}
	faults := []error{job.CheckName("recurring.Scheduler.Name", s.Name)}
	keys := make(map[string]bool, len(s.Tasks))
	for _, task := range s.Tasks {
		d := draft{Task: task}
		var err error
		d.args, err = task.check()
		if keys[task.Key] {
			err = errors.New("an earlier task has the same key")
		}
		if err == nil {
			d.version, d.misfit = r.engine.CheckArgs(task.Kind, d.args)
		}
		if d.misfit != nil && d.version == 1 && !errors.Is(d.misfit, job.ErrMissingField) { // keepIfStored could not accept them either
			err = d.unsuited()
		}
		if err != nil && len(faults) <= maxFaults {
			faults = append(faults, task.fault(err))
		}
		r.drafts = append(r.drafts, d)
		keys[task.Key] = true
	}
	return r, errors.Join(faults...)
}

// declare finishes the checks that need Redis.
func (r *runner) declare(ctx context.Context) error {
	definitions := make(map[string]string, len(r.drafts))
	for _, d := range r.drafts {
		handled := d.version > 0
		if !handled {
			if err := d.consult(ctx, r.store); err != nil {
				return err
			}
		}
		if err := d.keepIfStored(ctx, r.store); err != nil {
			return err
		}
		// Another program's kind may be about to gain a field. Until it has, the task says why it cannot fire.
		if d.misfit != nil && (handled || errors.Is(d.misfit, job.ErrMissingField)) {
			return mistake{d.fault(d.unsuited())}
		}
		definitions[d.Key] = d.definition()
	}
	declaration := tasks.In(r.store.Keyspace).Declare(r.Name, definitions)
	key, owner, err := declaration.Conflict(ctx)
	if err != nil {
		return err
	}
	if key != "" {
		return mistake{Task{Key: key}.fault(fmt.Errorf("%q declares this key already: choose another, or remove that task first", owner))}
	}
	r.declaration, r.drafts = declaration, nil
	return nil
}

// round fires one slice of what is due, and returns how long to wait before the next.
func (r *runner) round(ctx context.Context) (time.Duration, error) {
	due, err := r.dueTasks(ctx)
	if err == nil && len(due.Tasks) > 0 {
		err = r.fire(ctx, due)
	}
	switch {
	case err != nil || due.Soonest.IsZero():
		return pollInterval, err
	case len(due.Tasks) > 0:
		return 0, nil
	default:
		return min(due.Soonest.Sub(due.Now), pollInterval), nil
	}
}

// dueTasks keeps the declaration in force, and borrows one slice of the tasks that are due.
func (r *runner) dueTasks(ctx context.Context) (tasks.Due, error) {
	if r.Name != "" && time.Since(r.held) >= pollInterval/2 {
		if err := r.hold(ctx); err != nil {
			return tasks.Due{}, err
		}
	}
	return tasks.In(r.store.Keyspace).Due(ctx)
}

// A mistake in the tasks stops the worker.
type mistake struct{ error }

func (r *runner) hold(ctx context.Context) error {
	if r.declaration == nil {
		if err := r.declare(ctx); err != nil {
			return err
		}
	}
	inForce, err := r.declaration.Hold(ctx)
	if err != nil {
		return err
	}
	if !inForce && !r.outranked {
		r.log.Info("another deploy's recurring tasks are in force", "name", r.Name)
	}
	r.held, r.outranked = time.Now(), !inForce
	return nil
}
