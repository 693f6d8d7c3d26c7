// Package run holds the state of one claim on a job: whether it must stop, and what it has done since
// its last commit. The public job, progress and iteration types are wrappers round it.
//
//	Run      the claim, its boundaries and its outcome
//	Stopper  requests to stop, from any goroutine
//	Commits  what is committed, and when
//	Step     one named loop or step, and its report
//	Manual   what a hand-written loop records
//	Stage    the effects of a unit that has not finished
//
// # The one commit
//
// A unit puts its effects in a [Stage]. Once it has succeeded or been rejected they are applied, in
// source order, to the run's [Part] values. At a boundary where a commit is due, every Part saves what
// it has gathered into one [Commit], which a background goroutine sends. So Parts are touched only on
// the handler's goroutine, between units, and every commit is as of one boundary.
//
// A short job needs few of them. The commit that begins a step is held back until the next is due, and
// the end of a short loop joins it. If the job then completes, its outcome carries a summary in their place.
//
// An exporting loop needs no more than that. It slows commits with [Commits.Pace], asks for one early with
// [Commits.Weigh] or [Commits.Soon], cuts a segment in its Save, and uploads it in [Commit.Before].
package run

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/internal/clock"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/leftover"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/saved"
)

// A Host is what a worker gives to all its runs in one partition.
type Host struct {
	Context   context.Context // has the worker's shutting-down flag, and never ends
	Store     *queue.Store
	Partition *queue.Partition
	Writer    *saved.Writer
	Clock     clock.Clock
	Sweeper   *leftover.Sweeper
	FollowUps func()      // is called when a commit has left follow-ups
	Refused   func(error) // is called when the script of a commit has failed
	Probe     Probe       // nil except in a test

	Summarises atomic.Bool // every reader knows a summary, so jobs may end with one
}

// A Run is one claim. It belongs to the handler's goroutine, except where a comment says otherwise.
type Run struct {
	Job   job.Record
	Kind  *job.Kind // as this worker defines it
	Claim string
	Host  *Host
	Stop  Stopper

	FailedUnit *job.Unit       // the unit that the handler's error is about
	TimeLimit  context.Context // the handler's, if its kind has a Timeout

	attention    atomic.Bool // the next boundary has something to do
	failure      atomic.Pointer[error]
	madeProgress atomic.Bool // Redis has a unit that this run finished
	inStep       atomic.Bool
	plainStep    atomic.Pointer[Step] // the one that is running, unless it is a loop
	continues    atomic.Bool          // see Manual.Continue
	closed       atomic.Bool          // the handler has returned
	worked       bool                 // a unit has ended
	advanced     bool                 // one has finished since the last commit

	resuming resuming

	mu        sync.Mutex // also guards the list of steps
	result    string
	resultDue bool // for the next commit

	stateOnce sync.Once
	lazyState *state
}

// A state is the part of a Run that a plain job never needs.
type state struct {
	commits Commits
	pulse   pulse

	root     Stage                 // of the handler's own context
	fallback atomic.Pointer[Stage] // stands in for root while a loop runs

	steps      []*Step
	records    []saved.Step // room for stepRecords
	visited    int          // how many of the ordered steps this run has begun
	current    *Step        // the one that is running
	unfinished error        // of a step that the handler may not go past
}

// Init prepares a Run in place, which saves its owner an allocation. It returns the handler's context.
func (r *Run) Init(host *Host, job job.Record, kind *job.Kind, claim string) context.Context {
	r.Host = host
	r.Job = job
	r.Kind = kind
	r.Claim = claim
	r.attention.Store(host.Probe != nil)
	ctx, cancel := context.WithCancelCause(host.Context)
	r.Stop.cancelHandler = cancel
	r.Stop.attention = &r.attention
	return ctx
}

func (r *Run) state() *state {
	r.stateOnce.Do(func() {
		s := &state{commits: Commits{run: r, interval: CommitInterval}}
		s.commits.committer = committer{run: r, done: r.Job.Done, failed: r.Job.Failed}
		s.commits.timer = r.Host.Clock.AfterFunc(CommitInterval, s.commits.tick)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.lazyState = s
	})
	if r.lazyState == nil { // the run has been closed, which every caller will find
		return &state{commits: Commits{run: r, committer: committer{closed: true}, timer: clock.NoTimer{}}}
	}
	return r.lazyState
}

// Commits returns the run's commits. It is safe for concurrent use.
func (r *Run) Commits() *Commits { return &r.state().commits }

// Progress reads what the job has committed. It waits out trouble with Redis, which is not the job's
// fault and must not cost it an attempt.
func (r *Run) Progress() saved.Progress {
	progress := saved.Of(r.Host.Partition, &r.Job)
	progress.Retry = patiently.Do
	return progress
}

// Fail ends the run with an error that the handler cannot swallow. The first one counts. It is safe for
// concurrent use.
func (r *Run) Fail(err error) {
	err = Safe(err)
	r.failure.CompareAndSwap(nil, &err)
	r.attention.Store(true)
}

func (r *Run) failed() error {
	if err := r.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// MadeProgress reports whether Redis has a unit that this run finished. It is safe for concurrent use.
func (r *Run) MadeProgress() bool { return r.madeProgress.Load() }
