package run

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

// Reason is why a run stopped before its handler was done.
type Reason string

// The reasons.
const (
	Shutdown  Reason = "shutdown"
	Pause     Reason = "pause"
	Cancel    Reason = "cancel"
	Yield     Reason = "yield"
	Displaced Reason = "gave way to another job"
	Throttle  Reason = "throttle"
	Children  Reason = "waiting for children"
	LeaseLost Reason = "lease lost"
)

// The details of a [Pause] that is not the job's own.
const (
	TenantHold = "its tenant was paused"
	QueueHold  = "its queue was paused"
)

// ErrInterrupted matches every Interruption.
var ErrInterrupted = errors.New("job interrupted")

// An Interruption is the error that unwinds a handler which has to stop.
type Interruption struct {
	Reason Reason
	Detail string        // for the timeline, if the Reason alone would mislead
	Delay  time.Duration // for Throttle
	Awaits int           // for Children: how many may be outstanding when the job resumes
}

func (i *Interruption) Error() string { return "job interrupted: " + string(i.Reason) }
func (i *Interruption) Unwrap() error { return ErrInterrupted }

// A Stopper takes the requests that a run should stop. It is safe for concurrent use.
//
// There are three strengths: Request waits for a boundary, Abort also cancels the handler's context, and
// Abandon also gives up the commits.
type Stopper struct {
	attention     *atomic.Bool // the run's
	yieldDue      atomic.Bool
	wayAsked      atomic.Bool
	cancelHandler context.CancelCauseFunc

	mu            sync.Mutex
	request       *Interruption
	delivered     *Interruption // the request, once the handler has been told
	asked         context.Context
	markAsked     context.CancelFunc
	abandoned     bool
	cancelCommits context.CancelFunc
}

// Request asks the run to stop at its next boundary.
func (s *Stopper) Request(reason Reason) { s.ask(&Interruption{Reason: reason}) }

// Hold is a request to pause, for a reason other than the job's own pause.
func (s *Stopper) Hold(why string) { s.ask(&Interruption{Reason: Pause, Detail: why}) }

func (s *Stopper) ask(request *Interruption) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.markAsked != nil {
		s.markAsked()
	}
	if s.request == nil || request.Reason == Cancel {
		s.request = request
	}
	s.attention.Store(true)
}

// YieldSoon asks the run to yield once a unit has ended. Any sooner, and a job that is slow to reach its
// next unit would never finish.
func (s *Stopper) YieldSoon() {
	s.yieldDue.Store(true)
	s.attention.Store(true)
}

// Obey acts on what Redis asks of the claim.
func (s *Stopper) Obey(request job.Action) {
	switch request {
	case job.Pause:
		s.Request(Pause)
	case queue.Hold:
		s.Hold(TenantHold)
	case job.Cancel, job.Delete:
		s.Request(Cancel)
	case queue.Lost:
		s.Abandon()
	}
}

// Suspend stops the run by its own wish, and returns the error for the handler to return.
func (s *Stopper) Suspend(request *Interruption) error {
	s.ask(request)
	return s.deliver()
}

// Abort stops the run without waiting for a boundary, by cancelling its handler's context.
func (s *Stopper) Abort(reason Reason) {
	s.Request(reason)
	s.cancelHandler(s.deliver())
}

// Abandon aborts a run whose claim may be gone, and gives up its commits.
func (s *Stopper) Abandon() {
	s.Abort(LeaseLost)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.abandoned = true
	if s.cancelCommits != nil {
		s.cancelCommits()
	}
}

// Requested returns why the run has been asked to stop, if it has.
func (s *Stopper) Requested() Reason {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.request == nil {
		return ""
	}
	return s.request.Reason
}

// Asked returns a context that ends when the run is asked to stop, for those who wait between units.
func (s *Stopper) Asked() context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.asked == nil {
		s.asked, s.markAsked = context.WithCancel(context.Background())
	}
	if s.request != nil {
		s.markAsked()
	}
	return s.asked
}

// Delivered returns the interruption that the handler was given, or nil.
func (s *Stopper) Delivered() *Interruption {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.delivered
}

// Abandoned reports whether Abandon was called.
func (s *Stopper) Abandoned() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.abandoned
}

// deliver returns the request to stop as an error, or nil. From then on the run counts as interrupted,
// whatever its handler returns.
func (s *Stopper) deliver() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.request == nil {
		return nil
	}
	s.delivered = s.request
	return s.delivered
}

// untilAbandoned returns the context for the run's commits.
func (s *Stopper) untilAbandoned() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancelCommits = cancel
	if s.abandoned {
		cancel()
	}
	return ctx
}
