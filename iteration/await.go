package iteration

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/worker"
)

// ErrDeadline is wrapped by the error of an [Await] to which no signal came in time. The handler may go on.
// If it returns the error, the job is dead at once, since a retry would get the same answer.
var ErrDeadline = errors.New("no signal came before the deadline")

// Await is a step that returns the value which [worker.Client.Signal] sends under its name. Until there is one it
// returns an interruption, which the handler must return: the job waits without a worker's slot, and the handler
// runs again when the signal comes or the deadline passes. The answer is then the same in every later run.
//
// The timeout counts from when the job first gets here, and math.MaxInt64 means none.
//
// A value must have every field of T that is not a pointer, omitempty or omitzero, and no other. If T has a
// method Validate() error, it must pass that too. The job never gets one that does not, and waits on.
func Await[T any](ctx context.Context, job worker.AnyJob, name string, timeout time.Duration) (value T, _ error) {
	r, passed := bridge.Run(job), false
	err := inStep(ctx, r, name, saved.SortAwait, func(step *run.Step) error {
		args, err := codec.NewArgs[T]()
		if err != nil {
			return worker.Permanent(fmt.Errorf("its type cannot be a signal's: %w", err))
		}
		if !step.Finished {
			if err := receive(ctx, r, step, args, timeout); err != nil {
				return err
			}
		}
		passed = step.Result == nil
		if passed {
			return nil
		}
		if err := args.Decode(string(step.Result), &value); err != nil {
			return fmt.Errorf("the signal that it took no longer fits %T, and is kept: %w", value, err)
		}
		return nil
	})
	if err != nil {
		return *new(T), err
	}
	if passed {
		return value, worker.Permanent(fmt.Errorf("%s %q: %w", saved.SortAwait, name, ErrDeadline))
	}
	return value, nil
}

// receive finishes the step with a signal that fits as its result, or with none if the deadline has passed.
func receive[T any](ctx context.Context, r *run.Run, step *run.Step, args *codec.Args[T], timeout time.Duration) error {
	outline := args.Outline()
	request := queue.Await{Delay: timeout}
	request.Outline = string(codec.EncodeOwn(outline))
	for {
		answer, err := step.Suspend(ctx, request)
		if err != nil {
			return err
		}
		if !answer.Passed {
			signal := string(answer.Signal)
			if err := checkSignal(args, outline, signal); err != nil {
				request.Unfit, request.Refused = signal, r.Describe(err)
				continue
			}
			step.Result = []byte(signal)
		}
		step.Finish()
		return nil
	}
}

func checkSignal[T any](args *codec.Args[T], outline codec.Outline, signal string) error {
	if err := outline.Check(signal); err != nil {
		return err
	}
	value := new(T)
	if err := args.Decode(signal, value); err != nil {
		return err
	}
	return args.Validate(value)
}
