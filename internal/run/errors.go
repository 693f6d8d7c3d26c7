package run

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/baton/baton/internal/job"
)

// Safe returns err, unless printing or unwrapping it would panic, as for a nil pointer of an error type.
// Then it returns an error that says so. Every error from a user's code passes through it.
func Safe(err error) (safe error) {
	if err == nil {
		return nil
	}
	defer func() {
		if value := recover(); value != nil {
			safe = fmt.Errorf("an error of type %T panics when it is read, as a nil pointer returned for an error does: %v", err, value)
		}
	}()
	_ = err.Error()
	_ = errors.Is(err, errUnmatched)
	_ = errors.As(err, new(unmatched))
	return err
}

// No chain holds an unmatched, so looking for one calls every method along it.
type unmatched struct{ error }

var errUnmatched error = unmatched{}

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// Permanent marks an error that retrying cannot mend.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanent{Safe(err)}
}

// IsPermanent reports whether err wraps one that Permanent marked.
func IsPermanent(err error) bool { return errors.As(Safe(err), &permanent{}) }

// A Snooze asks for the job to run again later.
type Snooze time.Duration

func (s Snooze) Error() string { return "snoozed for " + time.Duration(s).String() }

// A Timeout is the cause of a context that a kind's time limit ended.
type Timeout time.Duration

func (t Timeout) Error() string { return "timed out after " + time.Duration(t).String() }
func (t Timeout) Unwrap() error { return context.DeadlineExceeded }

// isTimeout reports whether err wraps a Timeout.
func isTimeout(err error) bool { return err != nil && errors.As(Safe(err), new(Timeout)) }

// Panicked turns a recovered value into an error with the stack. Call it in the deferred function.
// A nil value means that the goroutine called runtime.Goexit.
func Panicked(value any) error {
	if value == nil {
		value = "the handler called runtime.Goexit"
	}
	return fmt.Errorf("panic: %v\n\n%s", value, debug.Stack())
}

// maxJobError bounds a stored error, with its stack if it was a panic.
const maxJobError = 4000

// Describe returns a handler's error as others may see it: without the job's secrets, and not too long.
func (r *Run) Describe(err error) string {
	// A finaliser also has the secrets of the job that ended.
	return Clip(job.Scrub(Safe(err).Error(), r.Job.Args(), slices.Concat(r.Kind.Secret, r.Job.Secret)), maxJobError)
}
