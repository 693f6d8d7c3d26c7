package recurring

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/internal/tasks"
	"github.com/baton/baton/worker"
)

// Stepper implements [worker.SteppedService], so that package testutil does what [Scheduler.Run] would. However
// far the test's clock jumps, no time is missed: each step fires the earliest that is due.
func (s Scheduler) Stepper(ctx context.Context, w *worker.Worker) (step func(context.Context) (worked bool, err error), err error) {
	r, err := s.start(w)
	if err != nil {
		return nil, err
	}
	st := &stepper{runner: r, borrowed: map[string]tasks.Task{}}
	_, err = st.borrowAll(ctx) // which declares the tasks
	return st.step, err
}

// A stepper fires tasks as if a runner had been awake at each of their times.
type stepper struct {
	runner   *runner
	watched  time.Time             // since when schedulers have been running, as of its start
	borrowed map[string]tasks.Task // those that are due, which Redis will not lend again for a while

	busySince time.Time // the first of the steps in a row that have had work
}

func (s *stepper) step(ctx context.Context) (worked bool, err error) {
	now, err := s.borrowAll(ctx)
	if err != nil {
		return false, err
	}
	// The real time that jobs take does not count, or a task with slow jobs would keep a Drain from ending.
	if s.busySince.IsZero() {
		s.busySince = time.Now()
	} else {
		now = now.Add(-time.Since(s.busySince)).Add(time.Millisecond) // Redis rounds down
	}
	owed := slices.DeleteFunc(slices.Collect(maps.Values(s.borrowed)), func(task tasks.Task) bool { return task.Next.Time().After(now) })
	if len(owed) == 0 {
		s.busySince = time.Time{}
		return false, nil
	}
	slices.SortFunc(owed, func(a, b tasks.Task) int {
		return cmp.Or(s.turnOf(a, now).Compare(s.turnOf(b, now)), cmp.Compare(a.Key, b.Key))
	})
	due := tasks.Due{Now: s.turnOf(owed[0], now), Watched: s.watched}
	for _, task := range owed {
		if s.turnOf(task, now).Equal(due.Now) {
			due.Tasks = append(due.Tasks, task)
			delete(s.borrowed, task.Key)
		}
	}
	return true, s.runner.fire(ctx, due)
}

// turnOf returns when a runner would have looked at a task that is due.
func (s *stepper) turnOf(task tasks.Task, now time.Time) time.Time {
	switch {
	case task.Error != "": // it would only fail again, once for each minute that has passed
		return now
	case task.Next.Time().Before(s.watched):
		return s.watched
	}
	return task.Next.Time()
}

// borrowAll reads every task that is due, and returns the time by Redis's clock.
func (s *stepper) borrowAll(ctx context.Context) (now time.Time, err error) {
	for {
		due, err := s.runner.dueTasks(ctx)
		if err != nil {
			return now, err
		}
		s.watched = cmp.Or(s.watched, due.Watched)
		known := len(s.borrowed)
		for _, task := range due.Tasks {
			s.borrowed[task.Key] = task
		}
		if len(s.borrowed) == known {
			return due.Now, nil
		}
	}
}
