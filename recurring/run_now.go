package recurring

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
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
	id, err := runNow(ctx, bridge.Store(c), key, cmp.Or(idempotencyKey, rand.Text()))
	return id, Task{Key: key}.fault(err)
}

func runNow(ctx context.Context, s *queue.Store, key, idempotencyKey string) (id string, _ error) {
	page, err := tasks.In(s.Keyspace).Task(ctx, key)
	if err != nil {
		return "", err
	}
	stored := page.Tasks[0]
	task, schedule, err := decode(stored)
	if err != nil {
		return "", fmt.Errorf("%w: %w", tasks.ErrUnfit, err)
	}
	kind, err := s.KindOfTask(ctx, task.Kind, task.version)
	if err != nil && !errors.Is(err, queue.ErrUnknownKind) {
		return "", err
	}
	spec, err := task.specNow(kind, page.Now.Truncate(time.Second).In(schedule.zone), stored.Last != 0)
	if err != nil {
		return "", fmt.Errorf("%w: %w", tasks.ErrUnfit, err)
	}
	made, err := tasks.RunNow(ctx, s, key, idempotencyKey, page.Now, spec)
	if err == nil && made.Duplicate {
		err = fmt.Errorf("its job would overlap with another: %w", &worker.DuplicateError{ID: made.ID})
	}
	return made.ID, err
}

// specNow takes nil for a kind that no worker has published.
func (t Task) specNow(kind *job.Kind, at time.Time, hasFired bool) (job.Spec, error) {
	r := runner{engine: new(engine.Engine)} // it handles no kind, so it upgrades no arguments
	kind, args, err := r.arguments(t, kind, hasFired)
	if err != nil {
		return job.Spec{}, err
	}
	return kind.SpecFromJSON(args, t.options(at))
}
