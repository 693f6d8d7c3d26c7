package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

// An exchanger makes a session's exchanges, each in three steps: prepare, send and receive. One goroutine
// prepares and receives.
type exchanger struct {
	session *session
	poller  poller
	planner *planner

	claimsAhead bool

	// A session has two streams, so that Redis works on one half of the slots while this process works on
	// the other. They take turns, since only a stream's next call shows that Redis lost its last.
	idle     []*call
	inFlight int
	gap      bool // Redis may have lost writes, so nothing is sent until reconcile has run
}

// A call is a stream, with the exchange that it has in flight.
type call struct {
	stream *queue.Stream
	start  chan struct{} // hands it to the stream's own goroutine

	request queue.Request
	loan    *loan // whose slot it fills, if it does
	sent    time.Time
	answer  queue.Answer

	// What it holds for the jobs that it claims. It gives them up if Redis is slow to answer.
	slots   atomic.Int64
	suspect atomic.Bool // the right to run one
}

func (s *session) newExchanger(streams int) *exchanger {
	in := s.instance
	e := &exchanger{
		session: s,
		poller:  poller{concurrency: in.config.Concurrency},
		planner: newPlanner(in.queues, in.config.StrictQueues),
	}
	for number := range streams {
		stream := s.partition.NewStream(fmt.Sprint(in.info.ID, ".", number), in.config.Lease, in.engine.kinds())
		e.idle = append(e.idle, &call{stream: stream, start: make(chan struct{}, 1)})
	}
	return e
}

// prepare returns the next exchange, or nil if there is no reason for one. Unless it may claim, it only reports.
func (e *exchanger) prepare(mayClaim bool) *call {
	s := e.session
	now := s.instance.clock.Now()
	s.mu.Lock() // throughout, so that no slot is filled before what its job left behind is reported
	defer s.mu.Unlock()
	c := e.idle[0]
	c.request = queue.Request{Quick: true}
	if c.sent.IsZero() { // a stream's first call cannot show a gap, so it must not count on the lease
		s.pollNow.Store(true)
	}
	req := &c.request
	behind := s.takeReports(req)
	c.loan = nil
	hasReports := len(req.Plain)+len(req.Outcomes) > 0
	if mayClaim {
		e.poller.shouldClaim = e.poller.shouldClaim || hasReports // they have freed slots, and may have released jobs
		e.planClaim(c, now, behind)
	} else {
		s.instance.slots.leave(s)
		e.poller.pollAt = now.Add(time.Hour)
	}
	if !hasReports && req.Quick && req.Want == 0 && c.loan == nil {
		return nil
	}

	e.idle = slices.Delete(e.idle, 0, 1)
	e.inFlight++
	c.sent = now
	c.slots.Store(int64(req.Want))
	if c.loan != nil {
		c.slots.Store(1)
	}
	c.suspect.Store(req.Suspect)
	return c
}

// planClaim makes a call a poll if one is due, and gives it a loan, or takes slots for it if there may be jobs.
// It needs the session's lock.
func (e *exchanger) planClaim(c *call, now time.Time, behind bool) {
	s, p, req := e.session, &e.poller, &c.request
	announced := s.announced.Swap(false)
	if announced {
		p.announce(now)
	}
	pollNow := s.pollNow.Swap(false)
	if pollNow || !now.Before(p.pollAt) {
		req.Quick = false
		p.polled(now.Add(s.instance.config.beat()))
	}
	c.loan = s.takeLoan()
	if c.loan != nil {
		req.Chosen = &c.loan.next
		return
	}
	if !p.shouldClaim {
		return
	}
	if behind { // or the jobs that have ended and are not reported could grow without bound
		s.instance.slots.leave(s)
		return
	}
	req.Want, req.Suspect = s.instance.slots.take(s, p.batchSize())
	req.Plan = e.planner.plan(req.Want)
	if e.claimsAhead && req.Want > 0 && p.plenty {
		req.Ahead = s.streak.ahead(req.Want, s.instance.config.Concurrency, s.instance.cores)
	}
	if req.Ahead > 0 {
		req.AheadPlan = e.planner.plan(req.Want + req.Ahead)
		req.Strict = e.planner.strict
	}
	if req.Want > 0 && !p.backlog {
		p.shouldClaim = false
	}
}

// send makes the call once. After an error it must be sent again.
func (c *call) send(ctx context.Context) (err error) {
	c.answer, err = c.stream.Exchange(ctx, &c.request)
	return err
}

// receive acts on a call's answer, and returns the claims for the caller to execute. Each has a slot.
func (e *exchanger) receive(c *call) []*claim {
	s, answer := e.session, &c.answer
	e.idle = append(e.idle, c)
	e.inFlight--
	if answer.Gap {
		e.gap = true
		s.pollNow.Store(true) // the lease may be among what was lost
	}
	now := s.instance.clock.Now()
	if !c.request.Quick && answer.Claim != "" {
		s.renewedAt(c.sent)
	}
	for _, stray := range answer.Strays {
		s.report(stray)
	}
	claims := s.hold(e.admit(c, now), answer.Claim, now)
	s.standBy(answer.Ahead, answer.Claim, now, len(claims) == len(answer.Jobs))
	if c.loan != nil && len(claims) == 1 {
		c.loan.next.Score = cmp.Or(answer.ChosenScore, c.loan.next.Score)
		claims[0].loan = c.loan
	}

	if answer.NextDue >= 0 {
		e.poller.pollBy(now.Add(answer.NextDue))
	}
	if c.request.Want > 0 {
		e.poller.claimed(answer, s.fleetSize.Load())
	}
	if answer.FollowUps {
		s.wakeMaintenance.send()
	}
	return claims
}

// admit returns those of a call's jobs that may start. It hands back the others, and the slots left over.
func (e *exchanger) admit(c *call, now time.Time) []job.Record {
	s, in := e.session, e.session.instance
	jobs := c.answer.Jobs
	room := int(c.slots.Swap(0))
	room += in.slots.reclaim(max(len(jobs)-room, 0))

	mayRunSuspect := c.suspect.Swap(false)
	suspect := slices.IndexFunc(jobs, func(job job.Record) bool { return job.Suspect() })
	if suspect >= 0 && c.request.Suspect && !mayRunSuspect {
		mayRunSuspect = in.slots.reclaimSuspect()
		if !mayRunSuspect {
			s.report(unstarted(jobs[suspect].ID, c.answer.Claim))
			jobs = slices.Delete(jobs, suspect, suspect+1)
			suspect = -1
		}
	}

	admitted := min(room, len(jobs))
	// After a long silence the claims may be gone, and then their jobs must not start here.
	if in.stopping.Load() || now.Sub(c.sent) >= in.config.Lease/2 {
		admitted = 0
	}
	for _, job := range jobs[admitted:] {
		s.report(unstarted(job.ID, c.answer.Claim))
	}
	suspectUnused := mayRunSuspect && (suspect < 0 || suspect >= admitted)
	if room > admitted || suspectUnused {
		in.slots.put(room-admitted, suspectUnused)
	}
	return jobs[:admitted]
}

// unstarted is the outcome that puts a job back where it was.
func unstarted(id, claim string) job.Outcome {
	return job.Outcome{
		Held: job.Held{ID: id, Claim: claim}, Ending: job.EndUnstarted, Since: job.MillisAt(job.CreatedAt(id)),
	}
}
