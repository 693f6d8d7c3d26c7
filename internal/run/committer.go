package run

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/saved"
)

// commitPatience is how long a commit is retried. A Redis that is away for so long costs the worker its
// lease first, so this ends only a commit that Redis keeps refusing.
const commitPatience = time.Minute

// A committer sends a run's commits in order. One more can wait while it works.
type committer struct {
	run     *Run
	exited  chan struct{}
	spoiled atomic.Bool

	mu    sync.Mutex
	queue chan *Commit // nil once it is closed

	// These belong to the committer's goroutine.
	seq          int64
	broken       bool
	done, failed int64 // as Redis has them
}

// MadeProgress reports whether Redis has a unit that this run finished. It is safe for concurrent use.
func (r *Run) MadeProgress() bool { return r.madeProgress.Load() }

func (r *Run) startCommitter() *committer {
	l := r.ledger()
	r.mu.Lock()
	defer r.mu.Unlock()
	if l.committer != nil {
		return l.committer
	}
	l.committer = &committer{run: r, exited: make(chan struct{}), done: r.Done, failed: r.Failed}
	if l.sealed {
		return l.committer
	}
	queue := make(chan *Commit, 1)
	ctx, cancel := context.WithCancel(context.Background())
	l.committer.queue, r.abandon = queue, cancel
	if r.abandoned {
		cancel()
	}
	go func() {
		defer cancel()
		l.committer.serve(ctx, queue)
	}()
	return l.committer
}

func (c *committer) serve(ctx context.Context, queue <-chan *Commit) {
	defer close(c.exited)
	for commit := range queue {
		if !c.broken && !commit.empty {
			err := c.send(ctx, commit)
			if c.broken = err != nil; c.broken && ctx.Err() == nil {
				c.run.Fail(fmt.Errorf("saving progress: %w", err))
			}
		}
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
	if commit.aside {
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
	var answer saved.Committed
	err := persist(ctx, func() (err error) {
		answer, err = commit.Send(ctx, c.run.Partition, c.run.Held(), c.seq+1)
		return err
	})
	if err != nil {
		return err
	}
	c.run.Obey(answer.Request)
	if answer.Request == queue.Lost {
		return ErrInterrupted
	}
	c.seq++
	c.done, c.failed = commit.Done, commit.Failed
	if commit.Advanced {
		c.run.madeProgress.Store(true)
	}
	if answer.FollowUps {
		c.run.host.FollowUps()
	}
	return nil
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

// submit drops the commit of a goroutine that has outlived its handler.
func (c *committer) submit(commit *Commit) (accepted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queue != nil {
		c.queue <- commit
	}
	return c.queue != nil
}

// wait submits last, which may be nil, and reports whether Redis then has all that the run has done.
func (c *committer) wait(last *Commit) bool {
	if last == nil {
		last = &Commit{empty: true}
	}
	last.sent = make(chan bool, 1)
	return c.submit(last) && <-last.sent && !c.spoiled.Load()
}

// closeCommitter waits for the commits that are on their way, and lets no more be made.
func (r *Run) closeCommitter() (commits int64) {
	r.mu.Lock()
	r.lazyLedger.sealed = true
	c := r.lazyLedger.committer
	r.mu.Unlock()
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
