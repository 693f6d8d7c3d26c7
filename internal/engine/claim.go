package engine

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/run"
)

// A claim is a job that this worker is running.
type claim struct {
	run     run.Run
	session *session
	handler *Handler
	ctx     context.Context // the handler's
	started time.Time
	begun   time.Time // on its goroutine, which may have had to wait for a core
	ran     time.Duration
	cleared atomic.Bool // it is a suspect, and has let another start

	loan     *loan                // by which it has its slot, if it does
	promised atomic.Pointer[loan] // to which it has been asked to give way

	// These belong to the heartbeat.
	cancelSeen, overdueSeen time.Time
	stuck                   atomic.Bool
}

func (s *session) newClaim(job job.Record, token string, now time.Time) *claim {
	c := &claim{session: s, handler: s.instance.engine.Handlers[job.Kind], started: now, begun: now}
	c.ctx = c.run.Init(&s.host, job, c.handler.Kind, token)
	return c
}

// hold makes claims of jobs that an exchange has given this worker.
func (s *session) hold(jobs []job.Record, token string, now time.Time) []*claim {
	if len(jobs) == 0 {
		return nil
	}
	in := s.instance
	claims := make([]*claim, len(jobs))
	for i, job := range jobs {
		claims[i] = s.newClaim(job, token, now)
	}
	in.stats.Started(jobs, now)
	s.mu.Lock()
	for _, c := range claims {
		s.held[c] = struct{}{}
	}
	s.mu.Unlock()
	if in.stopping.Load() { // handBackJobs may have looked before they were held
		for _, c := range claims {
			c.run.Stop.Request(run.Shutdown)
		}
	}
	return claims
}

func (c *claim) held() job.Held { return job.Held{ID: c.run.Job.ID, Claim: c.run.Claim} }

// execute runs the job, and queues its outcome however the handler ends. It returns the job that has taken
// over the slot, if one has, for the caller to execute.
func (c *claim) execute() (next *claim) {
	var err error
	var refiled *job.Outcome
	returned := false
	defer func() {
		if !returned {
			err = run.Panicked(recover())
		}
		ended := c.run.Close(err)
		now := c.session.instance.clock.Now()
		c.ran = now.Sub(c.started)
		if refiled != nil {
			next = c.release(*refiled, now, false)
		} else {
			next = c.release(c.outcome(ended), now, returned) // after runtime.Goexit there is no caller
		}
	}()
	refiled = c.refile()
	if refiled == nil {
		err = c.callHandler()
	}
	returned = true
	return nil
}

// refile sends back a job that has not passed a limit of its kind: one that was added after the job was
// enqueued, or while no worker knew the job's version.
func (c *claim) refile() *job.Outcome {
	h, record := c.handler, &c.run.Job
	slotless := record.Version > 1 && record.Gate != "" && !record.Slot
	bypassed := h.Kind.Bypassed(record.Meta)
	if !slotless && !bypassed {
		return nil
	}
	outcome := unstarted(record.ID, c.run.Claim)
	if !bypassed {
		return &outcome
	}
	args, err := h.Upgrade(record.Args(), record.Version)
	if err == nil {
		outcome.Gate, outcome.Rate, err = h.Kind.Gates([]byte(args))
	}
	if err != nil {
		return nil // the run fails for the same cause
	}
	return &outcome
}

// callHandler times the handler by the system's clock, whatever the engine's: it is measuring real work.
func (c *claim) callHandler() error {
	ctx, h := c.ctx, c.handler
	if err := c.run.Load(ctx); err != nil {
		return err
	}
	if h.Policy.YieldAfter > 0 {
		defer time.AfterFunc(h.Policy.YieldAfter, c.run.Stop.YieldSoon).Stop()
	}
	if h.Policy.Timeout == 0 {
		return h.Call(ctx, &c.run)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, h.Policy.Timeout, run.Timeout(h.Policy.Timeout))
	defer cancel()
	c.run.TimeLimit = ctx
	return h.Call(ctx, &c.run)
}

// outcome puts the end of a run as Redis is told it.
func (c *claim) outcome(ended run.Outcome) job.Outcome {
	in := c.session.instance
	o := job.Outcome{
		Held: c.held(), Ending: ended.Ending, By: in.info.Name, Ran: job.Millis(c.ran.Milliseconds()),
		Commits: ended.Commits, Result: ended.Result, Summary: ended.Summary, Done: ended.Done, Delay: job.MillisIn(ended.Delay),
	}
	if ended.Stop != nil {
		o.Error = cmp.Or(ended.Stop.Detail, string(ended.Stop.Reason))
		o.Awaits = ended.Stop.Awaits
	}
	if ended.Err != nil {
		c.spendAttempt(&o, ended.Err)
	}
	return o
}

// spendAttempt decides whether a job that has failed is retried, and when.
func (c *claim) spendAttempt(o *job.Outcome, err error) {
	o.Error = c.run.Describe(err)
	o.Unit = c.run.FailedUnit
	o.Attempts = c.run.Job.Attempts + 1
	if c.run.MadeProgress() {
		o.Attempts = 1
	}
	if run.IsPermanent(err) || o.Attempts >= c.handler.Policy.MaxAttempts {
		o.Ending = job.EndDead
		c.logger().Error("job is dead", "attempt", o.Attempts, "error", o.Error)
		return
	}
	o.Delay = job.MillisIn(c.backoff(o.Attempts))
	c.logger().Warn("job failed", "attempt", o.Attempts, "retry_in", o.Delay.Duration(), "error", o.Error)
}

func (c *claim) backoff(attempt int) (wait time.Duration) {
	defer func() {
		if value := recover(); value != nil {
			c.logger().Error("the kind's Backoff panicked, so the default is used", "error", c.run.Describe(run.Panicked(value)))
			wait = DefaultBackoff(attempt)
		}
	}()
	return max(c.handler.Policy.Backoff(attempt), 0)
}

// release queues the claim's outcome. Its slot goes to a loan, or to the standby that it returns, or else is freed
// for the next exchange to fill.
func (c *claim) release(o job.Outcome, now time.Time, mayPassOn bool) (next *claim) {
	s, record := c.session, &c.run.Job
	c.count(&o)
	plain := record.EndsPlain(c.handler.Kind, &o)
	if record.EndsSummarised(c.handler.Kind, &o) {
		o.Record = record
	}
	if c.handler.Kind.Finally != nil {
		o.Copied = len(record.Payload)
	}
	loan, freed := c.passSlot(now), 1
	if loan != nil {
		freed = 0
		defer loan.lend()
	}
	s.mu.Lock()
	_, held := s.held[c] // it is not if the shutdown has given up on it
	switch {
	case held && plain:
		s.plain = append(s.plain, queue.Done{Held: o.Held, Meta: record.Meta})
	case held:
		s.outcomes = append(s.outcomes, o)
	}
	delete(s.held, c)
	s.streak.add(now.Sub(c.begun), o.Ending == job.EndCompleted && record.MayWait() && c.handler.Kind.MayWait())
	if mayPassOn && loan == nil && !record.Suspect() {
		next = s.nextStandby(now)
	}
	if next == nil {
		s.handBackStandbys() // or the job that fills the slot would overtake them
		s.instance.slots.put(freed, c.clearSuspicion())
	}
	last := len(s.standbys) == 0
	s.mu.Unlock()

	if next != nil {
		s.instance.stats.Started([]job.Record{next.run.Job}, now)
	}
	if last { // so that one exchange reports them all
		s.wakeExchange.send()
	}
	return next
}

// clearSuspicion reports, once, that the caller must give back the claim's right to run a suspect.
func (c *claim) clearSuspicion() bool { return c.run.Job.Suspect() && !c.cleared.Swap(true) }

func (c *claim) logger() *slog.Logger {
	job := &c.run.Job
	return c.session.log.With("job", job.ID, "kind", job.Kind, "queue", job.Queue)
}
