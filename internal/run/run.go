// Package run holds the state of one claim on a job: whether it must stop, and what it has done since
// its last commit. The public job, progress and iteration types are wrappers round it.
//
// # The one commit
//
// A unit puts its effects in a [Stage]. Once it has succeeded or been rejected they are applied, in
// source order, to the run's [Part] values. At a boundary where a commit is due, every Part saves what
// it has gathered into one [Commit], which a background goroutine sends. So Parts are touched only on
// the handler's goroutine, between units, and every commit is as of one boundary.
//
// An exporting loop needs no more than that. It slows commits with [Run.Pace], asks for one early with
// [Run.Weigh] or [Run.CommitSoon], cuts a segment in its Save, and uploads it in [Commit.Before].
package run

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/saved"
)

// Reason is why a run stopped before its handler was done.
type Reason string

// The reasons.
const (
	Shutdown  Reason = "shutdown"
	Pause     Reason = "pause"
	Cancel    Reason = "cancel"
	Yield     Reason = "yield"
	Throttle  Reason = "throttle"
	Children  Reason = "waiting for children"
	LeaseLost Reason = "lease lost"
)

// ErrInterrupted matches every Interruption.
var ErrInterrupted = errors.New("job interrupted")

// An Interruption is the error that unwinds a handler which has to stop.
type Interruption struct {
	Reason Reason
	Delay  time.Duration // for Throttle
	Awaits int           // for Children: how many may be outstanding when the job resumes
}

func (i *Interruption) Error() string { return "job interrupted: " + string(i.Reason) }
func (i *Interruption) Unwrap() error { return ErrInterrupted }

// voluntary reports whether the job stopped by its own wish, and so would again in its next run.
func (i *Interruption) voluntary() bool {
	return i.Reason == Yield || i.Reason == Throttle || i.Reason == Children
}

// A Host is the worker's side of a run.
type Host interface {
	FollowUps() // a commit has left follow-ups
}

// A Run is one claim. Stop, YieldSoon, Abort and Stopping are safe for concurrent use; the rest belongs
// to the handler's goroutine.
type Run struct {
	job.Record
	Claim      string
	Partition  *queue.Partition
	Store      *queue.Store
	Definition *job.Kind

	FailedUnit *job.Unit // the unit that the handler's error is about

	host    Host
	hostCtx context.Context // has the worker's shutting-down flag
	hooks   *Hooks

	attention    atomic.Bool // the next boundary has something to do
	commitDue    atomic.Bool
	madeProgress atomic.Bool
	inStep       atomic.Bool
	plainStep    atomic.Pointer[Step] // the one that is running, unless it is a loop
	yieldDue     atomic.Bool
	continues    atomic.Bool // see Continue
	closed       atomic.Bool // the handler has returned
	worked       bool        // a unit has ended

	mu          sync.Mutex
	request     *Interruption
	stopping    chan struct{}
	interrupted *Interruption // the request, once the handler has been told
	cancel      context.CancelCauseFunc
	abandon     context.CancelFunc // ends the committer's work
	abandoned   bool
	result      string
	resultDue   bool // for the next commit

	ledgerOnce sync.Once
	lazyLedger *ledger
}

// Init prepares a Run, and returns the context for its handler.
func (r *Run) Init(ctx context.Context, host Host, hooks *Hooks) context.Context {
	r.host, r.hostCtx, r.hooks = host, ctx, hooks
	r.attention.Store(hooks != nil)
	ctx, r.cancel = context.WithCancelCause(ctx)
	return ctx
}

// Held names the claim.
func (r *Run) Held() job.Held { return job.Held{ID: r.ID, Claim: r.Claim} }

// Progress reads what the job has committed. It waits out trouble with Redis, which is not the job's
// fault and must not cost it an attempt.
func (r *Run) Progress() saved.Progress {
	progress := saved.Of(r.Partition, &r.Record)
	progress.Retry = persist
	return progress
}

// Stop asks the run to stop at its next boundary.
func (r *Run) Stop(reason Reason) { r.ask(&Interruption{Reason: reason}) }

// YieldSoon asks the run to yield once a unit has ended. Any sooner, and a job that is slow to reach its
// next unit would never finish.
func (r *Run) YieldSoon() {
	r.yieldDue.Store(true)
	r.attention.Store(true)
}

// Obey acts on what Redis asks of the claim.
func (r *Run) Obey(request job.Action) {
	switch request {
	case job.Pause:
		r.Stop(Pause)
	case job.Cancel, job.Delete:
		r.Stop(Cancel)
	case queue.Lost:
		r.Abandon()
	}
}

func (r *Run) ask(request *Interruption) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.request == nil && r.stopping != nil {
		close(r.stopping)
	}
	if r.request == nil || request.Reason == Cancel {
		r.request = request
	}
	r.attention.Store(true)
}

// Requested returns why the run has been asked to stop, if it has.
func (r *Run) Requested() Reason {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.request == nil {
		return ""
	}
	return r.request.Reason
}

// Stopping is closed when the run is asked to stop, for those who wait between units.
func (r *Run) Stopping() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopping == nil {
		if r.stopping = make(chan struct{}); r.request != nil {
			close(r.stopping)
		}
	}
	return r.stopping
}

// Suspend stops the run by its own wish, and returns the error for the handler to return.
func (r *Run) Suspend(request *Interruption) error {
	r.ask(request)
	return r.Interrupt()
}

// Interrupt returns the pending request to stop as an error, or nil. From then on the run counts as
// interrupted, whatever its handler returns.
func (r *Run) Interrupt() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.request == nil {
		return nil
	}
	r.interrupted = r.request
	return r.interrupted
}

// Interrupted returns the interruption that the handler was given, or nil.
func (r *Run) Interrupted() *Interruption {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.interrupted
}

// Abort stops the run without waiting for a boundary, by cancelling its handler's context.
func (r *Run) Abort(reason Reason) {
	r.Stop(reason)
	r.cancel(r.Interrupt())
}

// Abandon aborts a run whose claim may be gone, and gives up its commits.
func (r *Run) Abandon() {
	r.Abort(LeaseLost)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.abandoned = true; r.abandon != nil {
		r.abandon()
	}
}

// Abandoned reports whether Abandon was called.
func (r *Run) Abandoned() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.abandoned
}

// A Handle lets Baton's other packages reach the Run inside a public job.
type Handle struct{ run *Run }

// NewHandle wraps a Run.
func NewHandle(r *Run) Handle { return Handle{r} }

func (h Handle) unwrap() *Run { return h.run }

// A Holder is a value that embeds a Handle.
type Holder interface{ unwrap() *Run }

// Of returns the Run inside a job.
func Of(job Holder) *Run { return job.unwrap() }
