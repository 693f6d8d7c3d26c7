package engine

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/run"
)

// A Handler is a kind of job, with the code that runs it.
type Handler struct {
	Kind     *job.Kind
	Policy   Policy
	Call     func(context.Context, *run.Run) error
	Versions func() []*job.Kind                             // every one of the kind, oldest first
	Check    func(args string) error                        // whether they decode, and are valid
	Upgrade  func(args string, version int) (string, error) // to the kind's latest version
}

// A Policy is the rules of a kind that its worker applies. Scripts apply those in a job.Kind.
type Policy struct {
	MaxAttempts int
	Backoff     func(attempt int) time.Duration
	Timeout     time.Duration // 0 for none
	YieldAfter  time.Duration // 0 for never
	GivesWay    bool          // its loops may be asked for their slots
}

// DefaultBackoff is that of a kind that sets none, or whose own panics.
var DefaultBackoff = ExponentialBackoff(time.Second, time.Hour)

// ExponentialBackoff doubles from first up to limit, and cuts each wait by a random part of up to half.
func ExponentialBackoff(first, limit time.Duration) func(attempt int) time.Duration {
	return func(attempt int) time.Duration {
		wait := min(math.Ldexp(float64(first), min(max(attempt, 1), 64)-1), float64(limit), 1<<62)
		return time.Duration(wait * (1 - rand.Float64()/2))
	}
}

// CheckArgs reports whether arguments that a person wrote suit a kind. It returns the kind's version, or 0
// if this worker does not handle it.
func (e *Engine) CheckArgs(kind string, args []byte) (version int, err error) {
	h := e.Handlers[kind]
	if h == nil {
		return 0, nil
	}
	err = h.Kind.CheckJSON(args)
	if err == nil {
		err = h.Check(string(args))
	}
	return max(h.Kind.Version, 1), err
}

// UpgradeArgs brings arguments to this worker's version of their kind. It returns what it is given if that
// is no newer.
func (e *Engine) UpgradeArgs(kind *job.Kind, args []byte) (_ *job.Kind, _ []byte, err error) {
	h := e.Handlers[kind.Kind]
	if h == nil || h.Kind.Version <= kind.Version {
		return kind, args, nil
	}
	defer func() {
		if value := recover(); value != nil {
			err = run.Panicked(value)
		}
	}()
	upgraded, err := h.Upgrade(string(args), kind.Version)
	return h.Kind, []byte(upgraded), err
}
