package run

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/saved"
)

// CommitInterval bounds the work that a crash repeats.
const CommitInterval = 100 * time.Millisecond

// A Part is something that a run commits.
type Part interface {
	// Save moves what has been applied since the last Save into c.
	Save(c *Commit) error
}

// A Commit is a store.Commit on its way to the committer.
type Commit struct {
	saved.Commit

	before []func(context.Context) error
	after  []func()

	empty bool      // it only marks a place in the queue
	aside bool      // it leaves the job's counts as they are
	sent  chan bool // if set, is told whether Redis has this and all before it
}

// Before adds work for the committer to do first, such as an upload. The work may add to the commit.
// Commits go one at a time and in order; if the work fails, this and all later ones are dropped.
func (c *Commit) Before(work func(ctx context.Context) error) { c.before = append(c.before, work) }

// After adds a function that the committer calls once Redis has the commit.
func (c *Commit) After(f func()) { c.after = append(c.after, f) }

// A ledger is the part of a Run that a plain job never needs.
type ledger struct {
	root     Stage
	fallback atomic.Pointer[Stage] // stands in for root while a loop runs
	parts    []Part
	shared   map[string]Part
	advanced bool // since the last commit
	touched  bool
	weight   int

	reportBytes int64 // of all steps

	steps   []*Step
	visited int   // how many of the ordered steps this run has begun
	current *Step // the one that is running
	// unfinished is the error of a step that the handler may not go past.
	unfinished error

	interval  time.Duration
	timer     *time.Timer
	committer *committer
	sealed    bool // no committer may start; guarded by the mutex of the Run
	failure   atomic.Pointer[error]
}

func (r *Run) ledger() *ledger {
	r.ledgerOnce.Do(func() {
		r.lazyLedger = &ledger{interval: CommitInterval}
		if r.hooks == nil { // under test, what a crash loses must not depend on timing
			r.lazyLedger.timer = time.AfterFunc(CommitInterval, r.CommitSoon)
		}
	})
	if r.lazyLedger == nil { // the run has been closed, which every caller will find
		return new(ledger)
	}
	return r.lazyLedger
}

// Attach makes a part of every commit, until detach is called.
func (r *Run) Attach(part Part) (detach func()) {
	l := r.ledger()
	r.mu.Lock()
	defer r.mu.Unlock()
	l.parts = append(l.parts, part)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		l.parts = slices.DeleteFunc(slices.Clone(l.parts), func(other Part) bool { return other == part })
	}
}

// Shared returns the run's part of a name, which create makes on first use. It is safe for concurrent use.
func Shared[P Part](r *Run, name string, create func() P) P {
	l := r.ledger()
	r.mu.Lock()
	defer r.mu.Unlock()
	if part, ok := l.shared[name].(P); ok {
		return part
	}
	part := create()
	if l.shared == nil {
		l.shared = make(map[string]Part)
	}
	l.shared[name], l.parts = part, append(l.parts, part)
	return part
}

// Pace sets the time between commits.
func (r *Run) Pace(interval time.Duration) {
	l := r.ledger()
	if l.interval = interval; l.timer != nil {
		l.timer.Reset(interval)
	}
}

// CommitSoon makes the next boundary start a commit. It is safe for concurrent use.
func (r *Run) CommitSoon() {
	r.commitDue.Store(true)
	r.attention.Store(true)
}

// Weigh adds to what the next commit will cost Redis.
func (r *Run) Weigh(weight int) {
	l := r.lazyLedger
	if l.weight += weight; l.weight >= saved.CommitWeight {
		r.CommitSoon()
	}
}

// Touch notes that a part has something to save although no unit has finished.
func (r *Run) Touch() { r.ledger().touched = true }

// Fail ends the run with an error that the handler cannot swallow. It is safe for concurrent use.
func (r *Run) Fail(err error) {
	err = Safe(err)
	r.ledger().failure.CompareAndSwap(nil, &err)
	r.attention.Store(true)
}

// Failure returns what Fail was first given.
func (r *Run) Failure() error {
	if err := r.ledger().failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Spoil fails a run whose parts are not as of any boundary, so that nothing more is committed.
func (r *Run) Spoil(err error) {
	r.Fail(err)
	r.startCommitter().spoiled.Store(true)
}

// Submit hands a commit to the committer, and waits only if that is behind.
func (r *Run) Submit() {
	l := r.ledger()
	// The next interval starts after the wait, or a slow Redis would get a commit for every unit.
	if l.timer != nil {
		l.timer.Stop()
	}
	defer r.Pace(l.interval)
	if !l.advanced && !l.touched || r.startCommitter().spoiled.Load() {
		return
	}
	c := new(Commit)
	c.Advanced, l.advanced, l.touched, l.weight = l.advanced, false, false, 0
	r.mu.Lock()
	parts := l.parts
	r.mu.Unlock()
	for _, part := range parts {
		if err := part.Save(c); err != nil {
			r.Spoil(err)
			return
		}
	}
	r.saveSteps(c)
	r.saveResult(c)
	r.startCommitter().submit(c)
}

// Aside commits only what fill adds, and waits as Flush does. What has been applied since the last
// commit stays for the next. It is safe for concurrent use.
func (r *Run) Aside(fill func(*Commit)) error {
	c := &Commit{aside: true}
	fill(c)
	return r.await(r.startCommitter(), c)
}

// Flush commits, and waits until Redis has everything. It is not bound to the handler's context, since
// what finished before a timeout must still be saved.
func (r *Run) Flush() error {
	r.Submit()
	r.mu.Lock()
	c := r.lazyLedger.committer
	r.mu.Unlock()
	if c == nil {
		return nil
	}
	return r.await(c, nil)
}

func (r *Run) await(c *committer, last *Commit) error {
	if c.wait(last) {
		return nil
	}
	if err := r.Failure(); err != nil {
		return err
	}
	return cmp.Or(r.Interrupt(), ErrClosed)
}
