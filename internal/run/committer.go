package run

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/internal/script"
)

// patiently is how a run calls Redis. One that is away for a minute costs the worker its lease first, so
// the limit ends only a call that Redis keeps refusing.
var patiently = script.Retry{Patience: time.Minute}

// A committer sends a run's commits in order. It can hold one back, to go as part of the next.
type committer struct {
	run *Run

	mu               sync.Mutex
	ctx              context.Context // until the run is abandoned; nil before the first turn
	held             *Commit
	last, beforeLast chan struct{} // closed when those turns are over
	lasts            bool          // see [saved.Commit.Lasts]
	closed           bool

	// These belong to the commit whose turn it is.
	seq          int64
	broken       bool  // a commit was not made, so no later one may be
	done, failed int64 // as Redis has them
}

// A turn is a commit's place in the order.
type turn struct {
	commit         *Commit // nil if it only waits for those before it
	previous, over chan struct{}
	twoBefore      chan struct{}
}

// hold keeps a commit, which may be nil, until the next is sent or release is called.
func (c *committer) hold(commit *Commit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = c.afterHeld(commit)
}

func (c *committer) holding() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.held != nil
}

// afterHeld returns one commit for the held one and another. It needs the lock.
func (c *committer) afterHeld(commit *Commit) *Commit {
	held := c.held
	c.held = nil
	if commit == nil {
		return held
	}
	c.lasts = c.lasts || commit.Lasts() || commit.before != nil || commit.after != nil
	if held != nil {
		held.append(commit)
		return held
	}
	return commit
}

// join gives a turn to a commit and the held one, unless their goroutine has outlived its handler.
func (c *committer) join(commit *Commit) (_ turn, accepted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return turn{}, false
	}
	if c.ctx == nil {
		c.ctx = c.run.Stop.untilAbandoned()
	}
	t := turn{commit: c.afterHeld(commit), previous: c.last, over: make(chan struct{}), twoBefore: c.beforeLast}
	c.beforeLast, c.last = c.last, t.over
	return t, true
}

// submit sends a commit in the background. One more can wait while another is being sent.
func (c *committer) submit(commit *Commit) {
	t, accepted := c.join(commit)
	if accepted {
		go c.take(t)
		await(t.twoBefore)
	}
}

// release sends the held commit, if there is one, in the background.
func (c *committer) release() {
	if c.holding() {
		c.submit(nil)
	}
}

// wait sends a commit, which may be nil, and reports whether Redis then has it and all before it.
func (c *committer) wait(commit *Commit) bool {
	t, accepted := c.join(commit)
	return accepted && c.take(t)
}

func await(turn chan struct{}) {
	if turn != nil {
		<-turn
	}
}

func (c *committer) take(t turn) (sent bool) {
	defer close(t.over)
	await(t.previous)
	if c.broken || t.commit == nil {
		return !c.broken
	}
	c.broken = true // it stays so if an upload panics
	err := c.send(c.ctx, t.commit)
	if err != nil && c.ctx.Err() == nil {
		c.run.Fail(fmt.Errorf("saving progress: %w", err))
	}
	c.broken = err != nil || t.commit.lost
	return !c.broken
}

func (c *committer) send(ctx context.Context, commit *Commit) error {
	for _, work := range commit.before {
		if err := work(ctx); err != nil {
			return err
		}
	}
	if commit.lost {
		return nil
	}
	if commit.keepCounts {
		commit.Done, commit.Failed = c.done, c.failed
	}
	for _, piece := range commit.Split(c.done, c.failed) {
		if err := c.deliver(ctx, piece); err != nil {
			return err
		}
	}
	for _, f := range commit.after {
		f()
	}
	return nil
}

func (c *committer) deliver(ctx context.Context, commit *saved.Commit) error {
	r := c.run
	var answer saved.Committed
	err := patiently.Do(ctx, func() (err error) {
		answer, err = r.Host.Writer.Send(ctx, commit, job.Held{ID: r.Job.ID, Claim: r.Claim}, c.seq+1)
		if script.IsFailure(err) {
			r.Host.Refused(err)
		}
		return err
	})
	if err != nil {
		return err
	}
	r.Stop.Obey(answer.Request)
	if answer.Request == queue.Lost {
		return ErrInterrupted
	}
	c.seq++
	c.done, c.failed = commit.Done, commit.Failed
	if commit.Advanced {
		r.madeProgress.Store(true)
	}
	if answer.FollowUps {
		r.Host.FollowUps()
	}
	return nil
}

// anyLasts reports whether one of the commits so far matters once the job has completed.
func (c *committer) anyLasts() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lasts
}

// close drops the held commit, waits for those on their way, lets no more be made, and returns how many there were.
func (c *committer) close() int64 {
	c.mu.Lock()
	c.closed, c.held = true, nil
	last := c.last
	c.mu.Unlock()
	await(last)
	return c.seq
}
