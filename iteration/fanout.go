package iteration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// childWeight lets a commit start some hundreds of children.
const childWeight = 32

// FanOut starts the child job that describe returns for each item, exactly once however the parent is
// interrupted, and then waits for all of them to end. The parent waits without a worker's slot: FanOut
// returns an interruption, and the handler runs again when the children have ended. [progress.Children]
// then reads their results.
//
// Children are ordinary jobs. Their rows count in the parent's progress, and pausing, resuming or
// cancelling the parent does the same to them.
func FanOut[T, C any](ctx context.Context, job worker.AnyJob, name string, source Source[T, C],
	describe func(ctx context.Context, item T) (worker.Child, error), options ...Option,
) (progress.Joined, error) {
	f, spawner := new(fanOut), bridge.NewSpawner(job)
	l := loop[T, C, childSpec]{
		sort: saved.SortFanOut, source: source, extension: f, apply: f.add,
		work: func(ctx context.Context, item *Item[T, C]) (childSpec, error) {
			child, err := describe(ctx, item.Value)
			if err != nil && !errors.Is(run.Safe(err), Break) {
				return childSpec{}, err
			}
			spec, refusal := spawner.Spec(ctx, &child)
			return spec, cmp.Or(refusal, err)
		},
	}
	l.admit = func(ctx context.Context) error { return f.makeRoom(ctx, l.maxOutstanding) }
	_, err := l.execute(ctx, job, name, options)
	if err != nil {
		return progress.Joined{}, err
	}
	return f.joined(ctx)
}

type childSpec = job.Spec

func (f *fanOut) joined(ctx context.Context) (progress.Joined, error) {
	counts, err := f.run.Progress().Joined(ctx, f.step.Name)
	joined := progress.Joined{
		Started: f.step.Spawned, Completed: counts[job.Completed], Dead: counts[job.Dead], Cancelled: counts[job.Cancelled],
	}
	if ended := joined.Completed + joined.Dead + joined.Cancelled; err == nil && ended != joined.Started {
		// The loop has finished, so nothing else would fail a handler that drops this error.
		err = worker.Permanent(fmt.Errorf("fan-out %q started %d children, and Redis has counted the end of %d: restart the job", f.step.Name, joined.Started, ended))
		f.run.Fail(err)
	}
	return joined, err
}

// MaxOutstanding lets a [FanOut] have at most n children that have not ended. It starts more once a
// tenth of them have. In any other loop it is an error.
func MaxOutstanding(n int) Option {
	return func(s *settings) {
		s.maxOutstanding = n
		s.require(n >= 1, "MaxOutstanding is %d: it must be at least 1", n)
	}
}

type fanOut struct {
	run     *run.Run
	step    *run.Step
	unsaved []childSpec
	room    int // children that may start before Redis must be asked again
}

func (f *fanOut) restore(_ context.Context, r *run.Run, step *run.Step) error {
	f.run, f.step = r, step
	return nil
}

func (f *fanOut) add(child childSpec) {
	if child.ID != "" {
		f.unsaved = append(f.unsaved, child)
		f.step.Spawned++
		f.room--
		f.run.Commits().Weigh(childWeight + (len(child.Meta)+len(child.Payload))/saved.BytesPerWeight)
	}
}

func (f *fanOut) Save(c *run.Commit) error {
	if len(f.unsaved) > 0 {
		c.Spawn(f.step.Name, f.unsaved)
		f.unsaved = f.unsaved[:0]
	}
	return nil
}

func (f *fanOut) makeRoom(ctx context.Context, limit int) error {
	if limit == 0 || limit == math.MaxInt || f.room > 0 {
		return nil
	}
	outstanding, err := f.await(ctx, limit-max(limit/10, 1))
	f.room = limit - outstanding
	return err
}

func (f *fanOut) finish(ctx context.Context) error {
	_, err := f.await(ctx, 0)
	return err
}

// await suspends the job unless at most n children are outstanding.
func (f *fanOut) await(ctx context.Context, n int) (outstanding int, err error) {
	if err := f.run.Commits().Flush(); err != nil {
		return 0, err
	}
	outstanding, err = f.run.Progress().Outstanding(ctx)
	if err == nil && outstanding > n {
		err = f.run.Stop.Suspend(&run.Interruption{Reason: run.Children, Awaits: n})
	}
	return outstanding, err
}
