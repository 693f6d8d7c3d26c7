package worker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/run"
)

// A claim is a job that this worker is running.
type claim struct {
	run.Run
	job     RawJob
	session *session
	handler *handler
	ctx     context.Context
	started time.Time
	ran     time.Duration
	cleared atomic.Bool // a suspect has given up the worker's one turn for suspects

	// These belong to the heartbeat.
	cancelSeen, overdueSeen time.Time
	stuck                   atomic.Bool
}

// start runs jobs, each in a slot that the caller has taken. It reports whether one was a suspect.
func (s *session) start(jobs []job.Record, token string) (suspect bool) {
	if len(jobs) == 0 {
		return false
	}
	claims, now := make([]*claim, len(jobs)), time.Now()
	for i, job := range jobs {
		claims[i], suspect = s.newClaim(job, token, now), suspect || job.Suspect()
	}
	s.stats.Started(jobs, now)
	s.mu.Lock()
	for _, c := range claims {
		s.held[c] = struct{}{}
	}
	s.mu.Unlock()
	stopping := s.stopping.Load() // shutDown may have looked before they were held
	var begun sync.WaitGroup
	begun.Add(len(claims))
	for _, c := range claims {
		if stopping {
			c.Stop(run.Shutdown)
		}
		go func() {
			growStack()
			begun.Done()
			c.execute()
		}()
	}
	begun.Wait() // so that short jobs share the next exchange
	return suspect
}

// growStack makes a new goroutine's stack grow while there is nothing on it to copy. Growing in steps
// under the decoder and the handler would be a third of a short job's cost.
//
//go:noinline
func growStack() {
	var room [4 << 10]byte
	runtime.KeepAlive(&room)
}

func (s *session) newClaim(job job.Record, token string, now time.Time) *claim {
	c := &claim{session: s, handler: s.handlers[job.Kind], started: now}
	c.Record, c.Claim, c.Partition, c.Store = job, token, s.partition, queue.Of(s.client)
	c.Definition = &c.handler.data
	c.job = RawJob{
		runHandle: run.NewHandle(&c.Run), client: s.client,
		ID: job.ID, Kind: job.Kind, Queue: job.Queue, Attempt: job.Attempts + 1, Resumed: job.Progressed,
	}
	c.ctx = c.Init(s.jobCtx, s, s.hooks)
	return c
}

func (c *claim) execute() {
	var err error
	var refiled *job.Outcome
	returned := false
	defer func() {
		if !returned {
			err = run.Panicked(recover())
		}
		if refiled != nil {
			c.Close(false)
			c.release(*refiled)
		} else {
			c.release(c.outcome(err))
		}
	}()
	if refiled = c.refile(); refiled == nil {
		err = c.callHandler()
	}
	returned = true
}

// refile sends back a job that has not passed a limit of its kind: one that was added after the job was
// enqueued, or while no worker knew the job's version.
func (c *claim) refile() *job.Outcome {
	h := c.handler
	slotless := c.Version > 1 && c.Gate != "" && !c.Slot
	if !slotless && !h.data.Bypassed(c.Meta) {
		return nil
	}
	outcome := unstarted(c.Record, c.Claim)
	if !h.data.Bypassed(c.Meta) {
		return &outcome
	}
	args, err := h.upgraded(c.Args(), c.Version)
	if err == nil {
		outcome.Gate, outcome.Rate, err = h.data.Gates([]byte(args))
	}
	if err != nil {
		return nil // the run fails for the same cause
	}
	return &outcome
}

func (c *claim) callHandler() error {
	ctx, h := c.ctx, c.handler
	if err := c.Load(ctx); err != nil {
		return err
	}
	if h.yieldAfter > 0 {
		defer time.AfterFunc(h.yieldAfter, c.YieldSoon).Stop()
	}
	if h.timeout == 0 {
		return run.Safe(h.call(ctx, &c.job))
	}
	ctx, cancel := context.WithTimeoutCause(ctx, h.timeout, run.Timeout(h.timeout))
	defer cancel()
	err := run.Safe(h.call(ctx, &c.job))
	if cause := context.Cause(ctx); err != nil && run.IsTimeout(cause) && !run.IsTimeout(err) {
		return errors.Join(cause, err)
	}
	return err
}

// outcome makes the last commit, and says what the handler's return means.
func (c *claim) outcome(err error) job.Outcome {
	summary := c.Close(err == nil)
	c.ran = time.Since(c.started)
	o := job.Outcome{Held: c.Held(), By: c.session.info.Name, Ran: job.Millis(c.ran.Milliseconds()), Commits: summary.Commits}
	if summary.Failure != nil && !errors.Is(err, summary.Failure) {
		err = summary.Failure
	}
	// A stop by the job's own wish would come again in every run, and hide a failure for ever.
	if stop := c.Interrupted(); stop != nil && (summary.Failure == nil || endings[stop.Reason] == "") {
		o.Ending = cmp.Or(endings[stop.Reason], job.EndInterrupted)
		o.Error, o.Delay, o.Awaits = string(stop.Reason), job.MillisIn(stop.Delay), stop.Awaits
	} else if err == nil {
		o.Ending, o.Result = job.EndCompleted, c.Result()
	} else if snooze, ok := errors.AsType[run.Snooze](err); ok {
		o.Ending, o.Delay = job.EndSnoozed, job.MillisIn(max(time.Duration(snooze), 0))
	} else {
		c.fail(&o, err)
	}
	return o
}

var endings = map[run.Reason]job.Ending{
	run.Yield: job.EndYielded, run.Throttle: job.EndSnoozed, run.Children: job.EndWaiting,
}

func (c *claim) fail(o *job.Outcome, err error) {
	o.Error, o.Unit = c.Describe(err), c.FailedUnit
	if o.Attempts = c.Attempts + 1; c.MadeProgress() {
		o.Attempts = 1
	}
	if run.IsPermanent(err) || o.Attempts >= c.handler.maxAttempts {
		o.Ending = job.EndDead
		c.logger().Error("job is dead", "attempt", o.Attempts, "error", o.Error)
		return
	}
	o.Ending, o.Delay = job.EndFailed, job.MillisIn(c.backoff(o.Attempts))
	c.logger().Warn("job failed", "attempt", o.Attempts, "retry_in", o.Delay.Duration(), "error", o.Error)
}

func (c *claim) backoff(attempt int) (wait time.Duration) {
	defer func() {
		if value := recover(); value != nil {
			c.logger().Error("the kind's Backoff panicked, so the default is used", "error", c.Describe(run.Panicked(value)))
			wait = defaultBackoff(attempt)
		}
	}()
	return max(c.handler.backoff(attempt), 0)
}

// release frees the claim's slot, and queues its outcome for the exchange that will fill the slot again.
func (c *claim) release(o job.Outcome) {
	s := c.session
	c.count(&o)
	plain := c.EndsPlain(&c.handler.data, &o)
	if c.handler.data.Finally != nil {
		o.Copied = len(c.Payload)
	}
	s.mu.Lock()
	if _, held := s.held[c]; held && plain {
		s.plain = append(s.plain, queue.Done{Held: o.Held, Gate: c.Gate})
	} else if held {
		s.outcomes = append(s.outcomes, o)
	}
	delete(s.held, c)
	s.slots.put(1, c.Suspect() && !c.cleared.Swap(true))
	s.mu.Unlock()
	s.wake.ring()
}

func (c *claim) logger() *slog.Logger {
	return c.session.config.Logger.With("job", c.ID, "kind", c.Kind, "queue", c.Queue)
}
