package run

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/clock"
	"github.com/baton/baton/internal/saved"
)

// CommitInterval bounds the work that a crash repeats.
const CommitInterval = 100 * time.Millisecond

// A Part is something that a run commits.
type Part interface {
	// Save moves what has been applied since the last Save into c.
	Save(c *Commit) error
}

// A Commit is a saved.Commit on its way to the committer.
type Commit struct {
	saved.Commit

	before []func(context.Context) error
	after  []func()

	keepCounts bool // it leaves the job's counts as they are
	lost       bool // a test has crashed the run just before Redis gets it
}

func (c *Commit) append(later *Commit) {
	c.Append(&later.Commit)
	c.before, c.after = append(c.before, later.before...), append(c.after, later.after...)
	if !later.keepCounts {
		c.Done, c.Failed = later.Done, later.Failed
	}
}

// Before adds work for the committer to do first, such as an upload. The work may add to the commit.
// Commits go one at a time and in order; if the work fails, this and all later ones are dropped.
func (c *Commit) Before(work func(ctx context.Context) error) { c.before = append(c.before, work) }

// After adds a function that the committer calls once Redis has the commit.
func (c *Commit) After(f func()) { c.after = append(c.after, f) }

// Commits decides what a run commits, and when.
type Commits struct {
	run *Run

	touched bool // there is something to save, even if no unit has finished
	weight  int  // what the next commit will cost Redis
	lagging bool // Redis may not have the end of the last step

	interval time.Duration
	timer    clock.Timer // calls tick
	due      atomic.Bool
	aborted  atomic.Bool

	committer committer

	mu     sync.Mutex
	parts  []Part
	shared map[string]Part
}

// Attach makes a part of every commit, until detach is called.
func (cs *Commits) Attach(part Part) (detach func()) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.parts = append(cs.parts, part)
	return func() {
		cs.mu.Lock()
		defer cs.mu.Unlock()
		cs.parts = slices.DeleteFunc(slices.Clone(cs.parts), func(other Part) bool { return other == part })
	}
}

// Shared returns the run's part of a name, which create makes on first use. It is safe for concurrent use.
func Shared[P Part](r *Run, name string, create func() P) P {
	cs := r.Commits()
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if part, ok := cs.shared[name].(P); ok {
		return part
	}
	part := create()
	if cs.shared == nil {
		cs.shared = make(map[string]Part)
	}
	cs.shared[name] = part
	cs.parts = append(cs.parts, part)
	return part
}

// Pace sets the time between commits.
func (cs *Commits) Pace(interval time.Duration) {
	cs.interval = interval
	cs.timer.Reset(interval)
	cs.committer.release() // or it would wait for as long
}

func (cs *Commits) tick() {
	cs.Soon()
	cs.committer.release()
}

// Soon makes the next boundary start a commit. It is safe for concurrent use.
func (cs *Commits) Soon() {
	cs.due.Store(true)
	cs.run.attention.Store(true)
}

// Weigh adds to what the next commit will cost Redis.
func (cs *Commits) Weigh(weight int) {
	cs.weight += weight
	if cs.weight >= saved.CommitWeight {
		cs.Soon()
	}
}

// Touch notes that a part has something to save although no unit has finished.
func (cs *Commits) Touch() { cs.touched = true }

// Abort fails a run whose parts are not as of any boundary, so that nothing more is committed.
func (cs *Commits) Abort(err error) {
	cs.run.Fail(err)
	cs.aborted.Store(true)
}

// gather returns the commit of what has been applied since the last, or nil.
func (cs *Commits) gather() *Commit {
	if !cs.run.advanced && !cs.touched || cs.aborted.Load() {
		return nil
	}
	c := new(Commit)
	c.Advanced = cs.run.advanced
	cs.run.advanced, cs.touched, cs.weight = false, false, 0
	cs.mu.Lock()
	parts := cs.parts
	cs.mu.Unlock()
	for _, part := range parts {
		if err := part.Save(c); err != nil {
			cs.Abort(err)
			return nil
		}
	}
	cs.run.saveSteps(c)
	cs.run.saveResult(c)
	if cs.crashedBefore(c) {
		return nil
	}
	return c
}

// submit commits in the background, and waits only if that is behind.
func (cs *Commits) submit() {
	// The next interval starts after the wait, or a slow Redis would get a commit for every unit.
	cs.timer.Stop()
	defer cs.timer.Reset(cs.interval)
	if c := cs.gather(); c != nil {
		cs.committer.submit(c)
	} else {
		cs.committer.release()
	}
}

// hold makes a commit that goes with the next, or when the next is due.
func (cs *Commits) hold() {
	cs.committer.hold(cs.gather())
	// In a test none is ever due. An outcome, which may stand for a held commit, waits for no replica.
	if host := cs.run.Host; cs.due.Load() || host.Probe != nil || host.Store.WaitsForReplicas() {
		cs.committer.release()
	}
}

// Write commits only what fill adds, and waits as Flush does. What has been applied since the last
// commit stays for the next. It is safe for concurrent use.
func (cs *Commits) Write(fill func(*Commit)) error {
	c := &Commit{keepCounts: true}
	fill(c)
	if cs.crashedBefore(c) {
		return cs.run.Stop.deliver()
	}
	return cs.await(c)
}

// Flush commits, and waits until Redis has everything. It is not bound to the handler's context, since
// what finished before a timeout must still be saved.
func (cs *Commits) Flush() error {
	cs.lagging = false
	cs.timer.Stop()
	defer cs.timer.Reset(cs.interval)
	return cs.await(cs.gather())
}

func (cs *Commits) await(last *Commit) error {
	if cs.committer.wait(last) && !cs.aborted.Load() {
		return nil
	}
	if err := cs.run.failed(); err != nil {
		return err
	}
	return cmp.Or(cs.run.Stop.deliver(), ErrClosed)
}
