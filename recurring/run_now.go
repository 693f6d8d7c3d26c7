package recurring

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/tasks"
	"github.com/baton/baton/worker"
)

// RunNow enqueues a task's job for the present time, even if the task is paused, and returns its ID. The
// schedule stays as it is.
//
// If NoOverlap or the kind's uniqueness stands in the way, the error wraps a [worker.DuplicateError], and the ID
// is that of the other job. For a day, a call with the same idempotency key returns the first one's job and makes
// none. The key may be empty.
func RunNow(ctx context.Context, c *worker.Client, key, idempotencyKey string) (id string, _ error) {
	id, err := runNow(ctx, c, key, cmp.Or(idempotencyKey, rand.Text()))
	return id, Task{Key: key}.fault(err)
}

func runNow(ctx context.Context, c *worker.Client, key, idempotencyKey string) (id string, _ error) {
	r := runner{store: bridge.Store(c), engine: new(engine.Engine)} // it handles no kind, so it upgrades no arguments
	page, err := tasks.In(r.store.Keyspace).Task(ctx, key)
	if err != nil {
		return "", err
	}
	task, schedule, err := decode(page.Tasks[0])
	if err != nil {
		return "", err
	}
	kind, err := r.store.KindOfTask(ctx, task.Kind, task.version)
	if err != nil {
		return "", err
	}
	kind, args, err := r.arguments(task, kind, page.Tasks[0].Last != 0)
	if err != nil {
		return "", err
	}
	at := page.Now.Truncate(time.Second).In(schedule.zone)
	spec, err := kind.SpecFromJSON(args, task.options(at))
	if err != nil {
		return "", err
	}
	made, err := tasks.RunNow(ctx, r.store, key, idempotencyKey, page.Now, spec)
	if err == nil && made.Duplicate {
		err = fmt.Errorf("its job would overlap with another: %w", &worker.DuplicateError{ID: made.ID})
	}
	return made.ID, err
}
