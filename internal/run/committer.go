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

// A committer sends a run's commits in order. One more can wait while it works.
type committer struct {
	run    *Run
	exited chan struct{}

	mu    sync.Mutex
	queue chan *Commit // nil once it is closed

	// These belong to the committer's goroutine.
	seq          int64
	broken       bool  // a commit was not made, so no later one may be
	done, failed int64 // as Redis has them
}

func (cs *Commits) startCommitter() *committer {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.committer != nil {
		return cs.committer
	}
	r := cs.run
	c := &committer{run: r, exited: make(chan struct{}), done: r.Job.Done, failed: r.Job.Failed}
	cs.committer = c
	if cs.sealed {
		return c
	}
	queue := make(chan *Commit, 1)
	c.queue = queue
	ctx, cancel := r.Stop.untilAbandoned()
	go func() {
		defer cancel()
		c.serve(ctx, queue)
	}()
	return c
}

func (c *committer) serve(ctx context.Context, queue <-chan *Commit) {
	defer close(c.exited)
	for commit := range queue {
		if !c.broken && !commit.empty {
			err := c.send(ctx, commit)
			c.broken = err != nil
			if c.broken && ctx.Err() == nil {
				c.run.Fail(fmt.Errorf("saving progress: %w", err))
			}
		}
		c.broken = c.broken || commit.lost
		if commit.sent != nil {
			commit.sent <- !c.broken
		}
	}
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
		answer, err = commit.Send(ctx, r.Host.Partition, job.Held{ID: r.Job.ID, Claim: r.Claim}, c.seq+1)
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

// submit drops the commit of a goroutine that has outlived its handler.
func (c *committer) submit(commit *Commit) (accepted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queue != nil {
		c.queue <- commit
	}
	return c.queue != nil
}

// wait submits a commit, and reports whether Redis then has it and all before it.
func (c *committer) wait(last *Commit) bool {
	last.sent = make(chan bool, 1)
	return c.submit(last) && <-last.sent
}

// close waits for the commits that are on their way, lets no more be made, and returns how many there were.
func (cs *Commits) close() int64 {
	cs.timer.Stop()
	cs.mu.Lock()
	cs.sealed = true
	c := cs.committer
	cs.mu.Unlock()
	if c == nil {
		return 0
	}
	c.mu.Lock()
	close(c.queue)
	c.queue = nil
	c.mu.Unlock()
	<-c.exited
	return c.seq
}
