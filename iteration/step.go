package iteration

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/worker"
)

// Step calls do unless an earlier run of the job has finished it, and returns its result either way.
// The result is stored as JSON, and may take 1 MiB.
func Step[R any](ctx context.Context, job worker.AnyJob, name string, do func(ctx context.Context) (R, error)) (result R, err error) {
	r := bridge.Run(job)
	err = inStep(ctx, r, name, run.SortPlain, func(step *run.Step) (err error) {
		result, err = storedResult[R](step)
		if err != nil || step.Finished {
			return err
		}
		key := func() string { return unitKey(r, name, nil) }
		result, err = do(context.WithValue(ctx, unitInfoKey{}, unitInfo{key: key}))
		if err != nil {
			return err
		}
		if ctx.Err() != nil {
			return r.Check(ctx) // it may have given up quietly
		}
		if err := cmp.Or(step.Swallowed(), storeResult(step, result)); err != nil {
			return err
		}
		step.Finish()
		return nil
	})
	return result, err
}

// Do is a [Step] with no result.
func Do(ctx context.Context, job worker.AnyJob, name string, do func(ctx context.Context) error) error {
	_, err := Step(ctx, job, name, func(ctx context.Context) (struct{}, error) { return struct{}{}, do(ctx) })
	return err
}

// inStep calls body as the job's next step. The start of a step is a boundary, and so is its end,
// which commits it. If the step finished in an earlier run, body only restores its result. An error
// from body ends the job whatever the handler returns, except for ErrBadFile and ErrTooManyFailedRows,
// which a handler may deal with.
func inStep(ctx context.Context, r *run.Run, name, sort string, body func(*run.Step) error) (err error) {
	step, err := r.Begin(name, sort)
	if err != nil {
		return err
	}
	returned := false
	defer func() {
		unfinished := named(step, err)
		switch {
		case !returned: // the handler may recover from this
			unfinished = named(step, errors.New("it panicked"))
		case errors.Is(err, ErrBadFile) || errors.Is(err, ErrTooManyFailedRows):
			unfinished = nil
		}
		saving := step.End(unfinished)
		err = cmp.Or(unfinished, named(step, err), named(step, saving))
	}()
	err = run.Safe(enter(ctx, step, body))
	returned = true
	return err
}

func named(step *run.Step, err error) error {
	if err == nil || errors.Is(err, run.ErrInterrupted) {
		return err
	}
	return fmt.Errorf("%s %q: %w", step.Sort, step.Name, err)
}

func enter(ctx context.Context, step *run.Step, body func(*run.Step) error) error {
	if !step.Finished {
		if err := step.Enter(ctx); err != nil {
			return err
		}
	}
	return body(step)
}
