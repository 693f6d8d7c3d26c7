package iteration

import (
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/worker"
)

const (
	sortLoop = "loop"
	sortFold = "fold"
)

// A Tally counts the rows of a loop, over all runs of its job.
type Tally struct {
	Done   int64 `json:"done"`
	Failed int64 `json:"failed"` // rejected, unreadable or skipped
}

// Break, returned by a unit, makes it the last of its loop. The unit has succeeded and the loop finishes
// as if its source had ended there. Under [Parallel], later units may have run, and do not count.
var Break = errors.New("iteration.Break was returned with another error, or outside a unit of a loop") //nolint:staticcheck // no failure, like fs.SkipAll

// errBroken ends the scan of a loop whose last unit returned Break.
var errBroken = errors.New("the loop has ended")

// Each calls do for every item of the source that an earlier run has not finished. If do returns
// [Reject], the item goes in the job's report and the loop carries on. Any other error stops the loop,
// and a retry starts at that item. [Break] ends the loop early.
//
// Return the error that Each returns. If the handler drops it, no later step begins and the job fails
// with it all the same, unless it is [ErrBadFile] or [ErrTooManyFailedRows].
func Each[T, C any](ctx context.Context, job worker.AnyJob, name string, source Source[T, C],
	do func(ctx context.Context, item T) error, options ...Option,
) (Tally, error) {
	l := loop[T, C, struct{}]{
		sort: sortLoop, source: source,
		work: func(ctx context.Context, item *Item[T, C]) (struct{}, error) { return struct{}{}, do(ctx, item.Value) },
	}
	return l.execute(ctx, job, name, options)
}

// Fold is [Each] with an accumulator that is committed with the cursor, and so is exact after any crash.
// For each unit that succeeds, add is given what do returned, in source order even if units run in
// parallel. The accumulator starts as its zero value, is stored as JSON, and may take 1 MiB.
func Fold[T, C, R, A any](ctx context.Context, job worker.AnyJob, name string, source Source[T, C],
	do func(ctx context.Context, item T) (R, error), add func(accumulator *A, result R), options ...Option,
) (A, Tally, error) {
	a := new(accumulator[A])
	l := loop[T, C, R]{
		sort: sortFold, source: source, extension: a,
		work:  func(ctx context.Context, item *Item[T, C]) (R, error) { return do(ctx, item.Value) },
		apply: func(result R) { add(&a.value, result) },
	}
	tally, err := l.execute(ctx, job, name, options)
	return a.value, tally, err
}

type accumulator[A any] struct {
	step  *run.Step
	value A
}

func (a *accumulator[A]) restore(_ context.Context, _ *run.Run, step *run.Step) (err error) {
	a.step = step
	a.value, err = storedResult[A](step)
	return err
}

func (a *accumulator[A]) Save(*run.Commit) error       { return storeResult(a.step, a.value) }
func (a *accumulator[A]) finish(context.Context) error { return nil }

func storedResult[R any](step *run.Step) (result R, err error) {
	if err := codec.CheckType[R](); err != nil {
		return result, worker.Permanent(fmt.Errorf("its result cannot be stored: %w", err))
	}
	if step.Result != nil {
		result, err = codec.Restore[R](step.Result)
		if err != nil {
			err = fmt.Errorf("its stored result no longer fits %T, and is kept: %w", result, err)
		}
	}
	return result, err
}

func storeResult[R any](step *run.Step, result R) error {
	encoded, err := codec.Save(result)
	if err == nil && len(encoded) > job.MaxArgs {
		err = fmt.Errorf("it is %d bytes, and the limit is 1 MiB", len(encoded))
	}
	if err != nil {
		return worker.Permanent(fmt.Errorf("the result of %q cannot be stored: %w", step.Name, err))
	}
	step.Result = encoded
	return nil
}
