package worker

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

// slowExchange is how long a partition may keep slots from the others while it does not answer.
const slowExchange = 200 * time.Millisecond

// An exchanger is the state of a session's exchange loop.
type exchanger struct {
	*session
	appetite
	planner *planner

	// A session has two streams, so that Redis works on one half of the slots while this process works on
	// the other. They take turns, since only a stream's next call shows that Redis lost its last.
	idle     []*call
	inFlight int
	answered chan *call
	gap      bool // Redis may have lost writes, and nothing is sent until that is put right
}

// A call is a stream, with the exchange that it has in flight.
type call struct {
	stream *queue.Stream
	send   chan struct{}

	request  *queue.Request
	sent     time.Time
	reserved atomic.Int64 // slots
	suspect  atomic.Bool  // it has the worker's one turn for a suspect
	answer   queue.Answer
}

func (s *session) newStream(number int) *queue.Stream {
	return s.partition.NewStream(fmt.Sprint(s.info.ID, ".", number), s.config.Lease, s.kinds())
}

// exchangeLoop returns when the worker is stopping and Redis has every outcome.
func (s *session) exchangeLoop(ctx context.Context) {
	defer s.slots.leave(s)
	publish := func() error { return s.partition.Publish(ctx, s.kinds(), true) }
	if !s.persist(ctx, publish, s.stopping.Load) {
		return
	}
	e := &exchanger{session: s, planner: newPlanner(s.queues, s.config.StrictQueues), answered: make(chan *call, 2)}
	var senders sync.WaitGroup
	defer senders.Wait()
	for number := range cap(e.answered) {
		c := &call{stream: s.newStream(number), send: make(chan struct{}, 1)}
		e.idle = append(e.idle, c)
		senders.Go(func() {
			for range c.send {
				e.carry(ctx, c)
				e.answered <- c
			}
		})
		defer close(c.send)
	}

	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		if e.gap && e.inFlight == 0 {
			s.persist(ctx, func() error { return s.reconcile(ctx) }, s.stopping.Load)
			e.gap = false
		}
		if len(e.idle) > 0 && len(e.answered) == 0 && !e.gap && e.sendNext(ctx) {
			continue
		}
		if e.inFlight == 0 && s.stopping.Load() && s.settled() {
			return
		}
		wake, poll := s.wake, timer.C
		if timer.Reset(time.Until(e.pollAt)); len(e.idle) == 0 || e.gap {
			wake, poll = nil, nil
		}
		select {
		case c := <-e.answered:
			e.receive(c)
		case <-wake:
		case <-poll:
		case <-ctx.Done():
		}
	}
}

// sendNext starts an exchange, unless there is no reason for one.
func (e *exchanger) sendNext(ctx context.Context) bool {
	now, req := time.Now(), queue.Request{Quick: true}
	e.mu.Lock()
	req.Plain, e.plain = cut(e.plain, queue.MaxPlain)
	req.Outcomes, e.outcomes = cut(e.outcomes, queue.OutcomesThatFit(e.outcomes))
	e.mu.Unlock()
	reports := len(req.Plain)+len(req.Outcomes) > 0

	if e.stopping.Load() {
		e.slots.leave(e.session)
		e.pollAt = now.Add(time.Hour)
	} else {
		if e.announced.Swap(false) {
			e.hear(now)
		}
		if e.pollNow.Swap(false) || !now.Before(e.pollAt) {
			req.Quick, e.pollAt, e.putOff = false, now.Add(e.config.beat()), false
		}
		if e.hungry = e.hungry || reports || !req.Quick; e.hungry {
			req.Want, req.Suspect = e.slots.take(e.session, e.portion(e.config.Concurrency))
			req.Plan = e.planner.plan(req.Want)
		}
	}
	if !reports && req.Quick && req.Want == 0 {
		return false
	}
	e.hungry = e.hungry && (req.Want == 0 || e.backlog)

	c := e.idle[0]
	e.idle, e.inFlight = append(e.idle[:0], e.idle[1:]...), e.inFlight+1
	c.request, c.sent = new(req), now
	c.reserved.Store(int64(req.Want))
	c.suspect.Store(req.Suspect)
	if e.backlog {
		c.send <- struct{}{}
	} else {
		e.carry(ctx, c) // with nothing to overlap, another goroutine would only add to the wait
		e.receive(c)
	}
	return true
}

func cut[T any](list []T, limit int) (head, rest []T) {
	if len(list) <= limit {
		return list, nil
	}
	return list[:limit:limit], list[limit:]
}

// carry sends a request until Redis answers it.
func (e *exchanger) carry(ctx context.Context, c *call) {
	if len(e.sessions) > 1 {
		defer time.AfterFunc(slowExchange, func() {
			e.slots.leave(e.session)
			e.slots.put(int(c.reserved.Swap(0)), c.suspect.Swap(false))
		}).Stop()
	}
	e.persist(ctx, func() (err error) {
		c.answer, err = c.stream.Exchange(ctx, c.request)
		return err
	}, func() bool { return false })
}

func (e *exchanger) receive(c *call) {
	req, answer := c.request, c.answer
	e.idle, e.inFlight, e.gap = append(e.idle, c), e.inFlight-1, e.gap || answer.Gap
	if !req.Quick && answer.Claim != "" {
		e.renew(c.sent)
	}
	room := int(c.reserved.Swap(0))
	room += e.slots.reclaim(max(len(answer.Jobs)-room, 0))
	started, suspect, suspectTurn := 0, false, c.suspect.Swap(false)
	if req.Suspect && !suspectTurn { // it was given up while Redis was slow to answer
		if i := slices.IndexFunc(answer.Jobs, func(job job.Record) bool { return job.Suspect() }); i >= 0 {
			if suspectTurn = e.slots.reclaimSuspect(); !suspectTurn {
				e.report(unstarted(answer.Jobs[i], answer.Claim))
				answer.Jobs = slices.Delete(answer.Jobs, i, i+1)
			}
		}
	}
	for _, stray := range answer.Strays {
		e.report(stray)
	}
	// After a long silence the claims may be gone, and then their jobs must not start here.
	if !e.stopping.Load() && time.Since(c.sent) < e.config.Lease/2 {
		started = min(room, len(answer.Jobs))
		suspect = e.start(answer.Jobs[:started], answer.Claim)
	}
	for _, job := range answer.Jobs[started:] {
		e.report(unstarted(job, answer.Claim))
	}
	if room > started || suspectTurn && !suspect {
		e.slots.put(room-started, suspectTurn && !suspect)
	}
	if e.learn(req, answer, e.config.Concurrency, e.fleetSize.Load()); answer.FollowUps {
		e.choresNow.ring()
	}
}

func unstarted(j job.Record, claim string) job.Outcome {
	return job.Outcome{
		Held: job.Held{ID: j.ID, Claim: claim}, Ending: job.EndUnstarted, Since: job.MillisAt(job.CreatedAt(j.ID)),
	}
}
