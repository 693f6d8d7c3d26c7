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
// then reads their results. To bound the wait, see [Deadline].
//
// Children are ordinary jobs. Their rows count in the parent's progress, and pausing, resuming or
// cancelling the parent does the same to them.
func FanOut[T, C any](ctx context.Context, job worker.AnyJob, name string, source Source[T, C],
	describe func(ctx context.Context, item T) (worker.Child, error), options ...Option,
) (progress.Joined, error) {
	f, spawner := new(fanOut), bridge.NewSpawner(job)
	l := loop[T, C, bridge.Spawn]{
		sort: saved.SortFanOut, source: source, extension: f, apply: f.add, admit: f.makeRoom,
		work: func(ctx context.Context, item *Item[T, C]) (bridge.Spawn, error) {
			child, err := describe(ctx, item.Value)
			if err != nil && !errors.Is(run.Safe(err), Break) {
				return bridge.Spawn{}, err
			}
			spawn, refusal := spawner.Spawn(ctx, &child, rowOf(ctx))
			return spawn, cmp.Or(refusal, err)
		},
	}
	f.settings = &l.settings
	_, err := l.execute(ctx, job, name, options)
	if err != nil {
		return progress.Joined{}, err
	}
	return f.joined(ctx)
}

// rowOf is [Row], or 0 if the callback Around has put a context of its own in place of the unit's.
func rowOf(ctx context.Context) int64 {
	if info, _ := ctx.Value(unitInfoKey{}).(unitInfo); info.row == nil {
		return 0
	}
	return Row(ctx)
}

func (f *fanOut) joined(ctx context.Context) (progress.Joined, error) {
	joined, err := f.run.Progress().Joined(ctx, &f.step.Step)
	if counted := joined.Ended() + joined.Unfinished; err == nil && counted != joined.Started {
		// The loop has finished, so nothing else would fail a handler that drops this error.
		err = worker.Permanent(fmt.Errorf("fan-out %q started %d children, and Redis has counted the end of %d: restart the job", f.step.Name, joined.Started, counted))
		f.run.Fail(err)
	}
	return progress.Joined(joined), err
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
	run      *run.Run
	step     *run.Step
	settings *settings
	room     int // children that may start before Redis must be asked again
	join     saved.Join

	// These are for the next commit.
	unsaved  []job.Spec
	items    []any
	extended bool
	relayed  bool // see [saved.Commit.Spawn]
}

func (f *fanOut) restore(_ context.Context, r *run.Run, step *run.Step) (err error) {
	f.run, f.step = r, step
	f.join, err = step.Join()
	return err
}

func (f *fanOut) add(child bridge.Spawn) {
	if child.ID != "" {
		f.unsaved = append(f.unsaved, child.Spec)
		f.items = append(f.items, child.ID, child.Item)
		f.step.Spawned++
		f.room--
		f.run.Commits().Weigh(childWeight + (len(child.Meta)+len(child.Payload)+len(child.Item))/saved.BytesPerWeight)
	}
}

func (f *fanOut) Save(c *run.Commit) error {
	if len(f.unsaved) > 0 {
		c.SaveItems(f.step.Name, f.items)
		f.relayed = c.Spawn(f.run.Job.ID, f.step.Name, f.unsaved, f.relayed)
		f.unsaved, f.items = f.unsaved[:0], nil
	}
	if f.extended {
		c.ForgetDeadline(f.step.Name)
		f.extended = false
	}
	return nil
}

// makeRoom comes before each unit. It ends the loop if the parent has given up at its deadline.
func (f *fanOut) makeRoom(ctx context.Context) error {
	limit := f.settings.maxOutstanding
	if limit != 0 && limit != math.MaxInt && f.room <= 0 {
		outstanding, err := f.await(ctx, limit-max(limit/10, 1), true)
		if err != nil {
			return err
		}
		f.room = limit - outstanding
	}
	if f.gaveUp() {
		return errBroken
	}
	return nil
}

func (f *fanOut) finish(ctx context.Context) error {
	_, err := f.await(ctx, 0, false)
	switch {
	case err != nil:
		return err
	case f.join.Cancels:
		return f.cancelRest(ctx)
	case f.join.Leaves:
		return f.leaveRest(ctx)
	}
	return nil
}

// await suspends the job unless at most n children are outstanding, or it gives up on them.
func (f *fanOut) await(ctx context.Context, n int, unstarted bool) (outstanding int, err error) {
	if err := f.run.Commits().Flush(); err != nil {
		return 0, err
	}
	for !f.gaveUp() {
		outstanding, err = f.run.Progress().Outstanding(ctx)
		if err != nil || outstanding <= n {
			return outstanding, err
		}
		overdue, err := f.overdue(ctx)
		if err != nil {
			return 0, err
		}
		if !overdue {
			return 0, f.suspend(n)
		}
		if err := f.decide(ctx, unstarted); err != nil {
			return 0, err
		}
	}
	return outstanding, nil
}

func (f *fanOut) suspend(outstanding int) error {
	return f.run.Stop.Suspend(&run.Interruption{Reason: run.Children, Awaits: outstanding})
}
