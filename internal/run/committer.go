package run

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/baton/baton/internal/store"
)

// commitPatience is how long a commit is retried. A Redis that is away for so long costs the worker its
// lease first, so this ends only a commit that Redis keeps refusing.
const commitPatience = time.Minute

// A committer sends a run's commits in order. One more can wait while it works.
type committer struct {
	run     *Run
	queue   chan *Commit
	pending sync.WaitGroup
	exited  chan struct{}
	spoiled bool // belongs to the handler's goroutine

	// These belong to the committer's goroutine until pending is done.
	seq    int64
	broken bool
}

// MadeProgress reports whether Redis has a unit that this run finished. It is safe for concurrent use.
func (r *Run) MadeProgress() bool { return r.madeProgress.Load() }

func (r *Run) startCommitter() *committer {
	l := r.ledger()
	if l.committer == nil {
		l.committer = &committer{run: r, queue: make(chan *Commit, 1), exited: make(chan struct{})}
		ctx, cancel := context.WithCancel(context.Background())
		r.mu.Lock()
		if r.abandon = cancel; r.abandoned {
			cancel()
		}
		r.mu.Unlock()
		go func() {
			defer cancel()
			l.committer.serve(ctx)
		}()
	}
	return l.committer
}

func (c *committer) serve(ctx context.Context) {
	defer close(c.exited)
	for commit := range c.queue {
		if !c.broken {
			err := c.send(ctx, commit)
			if c.broken = err != nil; c.broken && ctx.Err() == nil {
				c.run.Fail(fmt.Errorf("saving progress: %w", err))
			}
		}
		c.pending.Done()
	}
}

func (c *committer) send(ctx context.Context, commit *Commit) error {
	for _, work := range commit.before {
		if err := work(ctx); err != nil {
			return err
		}
	}
	answer, err := c.deliver(ctx, &commit.Commit)
	if err != nil {
		return err
	}
	if c.run.Obey(answer.Request); answer.Request == store.Lost {
		return ErrInterrupted
	}
	c.seq++
	if commit.Advanced {
		c.run.madeProgress.Store(true)
	}
	for _, f := range commit.after {
		f()
	}
	if answer.Chores {
		c.run.host.Chores()
	}
	return nil
}

func (c *committer) deliver(ctx context.Context, commit *store.Commit) (answer store.Committed, err error) {
	err = persist(ctx, func() (err error) {
		answer, err = c.run.Partition.Commit(ctx, c.run.Held(), c.seq+1, commit)
		return err
	})
	return answer, err
}

// persist calls Redis until it answers, ctx ends or commitPatience has passed.
func persist(ctx context.Context, call func() error) error {
	for began := time.Now(); ctx.Err() == nil; {
		if err := call(); err == nil || time.Since(began) > commitPatience {
			return err
		}
		select {
		case <-time.After(RetryPause(began)):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// RetryPause is how long to wait before calling Redis again: briefly after a blip, longer in an outage.
func RetryPause(failingSince time.Time) time.Duration {
	return min(max(time.Since(failingSince)/4, 2*time.Millisecond), 500*time.Millisecond)
}

func (c *committer) submit(commit *Commit) {
	c.pending.Add(1)
	c.queue <- commit
}

// wait reports whether Redis has all that the run has done.
func (c *committer) wait() bool {
	c.pending.Wait()
	return !c.broken && !c.spoiled
}

func (c *committer) close() (commits int64) {
	close(c.queue)
	<-c.exited
	return c.seq
}
