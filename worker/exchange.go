package worker

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/store"
)

const (
	// slowExchange is how long a partition may keep slots from the others while it does not answer.
	slowExchange = 200 * time.Millisecond
	// An idle worker leaves announced jobs to others for a random time, which grows with the fleet. So
	// whatever its size, some worker looks within a few milliseconds, and not many more do.
	shynessEach = 4 * time.Millisecond
	maxShyness  = 400 * time.Millisecond
)

// An exchanger is the state of a session's exchange loop.
type exchanger struct {
	*session
	stream  *store.Stream
	planner *planner
	hungry  bool      // there may be jobs to claim
	pollAt  time.Time // when to exchange even with nothing to report or claim
	// shyness grows while other workers win the jobs that are announced. Without it, each job would
	// cost an idle fleet one exchange for every worker.
	shyness time.Duration
	putOff  bool // pollAt is already drawn for an announcement
}

func (s *session) newExchanger() *exchanger {
	return &exchanger{
		session: s, hungry: true, planner: newPlanner(s.queues, s.config.StrictQueues),
		stream: s.partition.NewStream(s.info.ID, s.config.Lease, s.kinds()),
	}
}

// exchangeLoop returns when the worker is stopping and Redis has every outcome.
func (s *session) exchangeLoop(ctx context.Context) {
	defer s.slots.leave(s)
	e := s.newExchanger()
	publish := func() error { return s.partition.Publish(ctx, s.kinds(), true) }
	if !s.persist(ctx, publish, s.stopping.Load) {
		return
	}
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		req, announced, drained := e.nextRequest()
		if req != nil {
			e.exchange(ctx, req, announced)
			continue
		}
		if drained {
			return
		}
		timer.Reset(time.Until(e.pollAt))
		select {
		case <-s.wake:
		case <-timer.C:
		case <-ctx.Done():
		}
	}
}

// nextRequest returns nil if there is no reason to call Redis.
func (e *exchanger) nextRequest() (req *store.Request, announced, drained bool) {
	now := time.Now()
	if e.announced.Swap(false) && !e.hungry {
		if announced = e.shyness == 0; announced {
			e.hungry = true
		} else if at := now.Add(rand.N(2 * e.shyness)); !e.putOff && at.Before(e.pollAt) {
			e.pollAt, e.putOff = at, true
		}
	}
	poll := e.pollNow.Swap(false) || !now.Before(e.pollAt)

	req = &store.Request{Quick: !poll}
	e.mu.Lock()
	req.Plain, e.plain = cut(e.plain, store.MaxPlain)
	req.Outcomes, e.outcomes = cut(e.outcomes, store.MaxOutcomes)
	running := len(e.held)
	e.mu.Unlock()
	reports := len(req.Plain)+len(req.Outcomes) > 0

	if e.stopping.Load() {
		e.slots.leave(e.session)
		if e.pollAt = now.Add(time.Hour); !reports {
			return nil, false, running == 0
		}
		req.Quick = true
		return req, false, false
	}
	if e.hungry = e.hungry || poll || reports; e.hungry {
		req.Want, req.Suspect = e.slots.take(e.session, store.MaxClaims)
		req.Plan = e.planner.plan(req.Want)
	}
	if !reports && !poll && req.Want == 0 {
		return nil, false, false
	}
	return req, announced, false
}

func cut[T any](list []T, limit int) (head, rest []T) {
	if len(list) <= limit {
		return list, nil
	}
	return list[:limit:limit], list[limit:]
}

func (e *exchanger) exchange(ctx context.Context, req *store.Request, announced bool) {
	var reserved atomic.Int64
	reserved.Store(int64(req.Want))
	if len(e.sessions) > 1 {
		defer time.AfterFunc(slowExchange, func() {
			e.slots.leave(e.session)
			e.slots.put(int(reserved.Swap(0)), false)
		}).Stop()
	}

	var answer store.Answer
	sent := time.Now()
	e.persist(ctx, func() (err error) {
		answer, err = e.stream.Exchange(ctx, req)
		return err
	}, func() bool { return false })

	if !req.Quick && answer.Claim != "" {
		e.renew(sent)
	}

	room := int(reserved.Swap(0))
	room += e.slots.reclaim(max(len(answer.Jobs)-room, 0))
	started, suspect := 0, false
	// After a long silence the claims may be gone, and then their jobs must not start here.
	if !e.stopping.Load() && time.Since(sent) < e.config.Lease/2 {
		started = min(room, len(answer.Jobs))
		suspect = e.start(answer.Jobs[:started], answer.Claim)
	}
	for _, job := range answer.Jobs[started:] {
		e.report(unstarted(job, answer.Claim))
	}
	if room > started || req.Suspect && !suspect {
		e.slots.put(room-started, req.Suspect && !suspect)
	}

	e.learn(req, answer, announced)
	if answer.Gap {
		e.persist(ctx, func() error { return e.reconcile(ctx) }, e.stopping.Load)
	}
}

func (e *exchanger) learn(req *store.Request, answer store.Answer, announced bool) {
	if req.Want > 0 {
		e.hungry = answer.More
	}
	if next := time.Now().Add(min(answer.NextDue, e.config.beat())); !req.Quick || answer.NextDue >= 0 && next.Before(e.pollAt) {
		e.pollAt, e.putOff = next, false
	}
	if len(answer.Jobs) > 0 {
		e.shyness = 0
	} else if req.Want > 0 && (announced || e.shyness > 0) {
		e.shyness = min(2*e.shyness+time.Millisecond, time.Duration(e.fleetSize.Load())*shynessEach, maxShyness)
	}
	if answer.Chores {
		e.choresNow.ring()
	}
}

func unstarted(job store.Record, claim string) store.Outcome {
	return store.Outcome{
		Held: store.Held{ID: job.ID, Claim: claim}, Ending: store.EndUnstarted, Since: store.MillisAt(store.CreatedAt(job.ID)),
	}
}

// reconcile follows a loss of writes in Redis. It hands back the jobs that Redis believes this worker
// holds and it does not; the heartbeat stops those for which the reverse is true.
func (e *exchanger) reconcile(ctx context.Context) error {
	e.beatNow.ring()
	if err := e.partition.Publish(ctx, e.kinds(), false); err != nil {
		return err
	}
	stored, err := e.partition.Claims(ctx)
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	known := map[store.Held]bool{}
	for c := range e.held {
		known[c.Held()] = true
	}
	for _, done := range e.plain {
		known[done.Held] = true
	}
	for _, outcome := range e.outcomes {
		known[outcome.Held] = true
	}
	for _, held := range stored {
		if store.WorkerOf(held.Claim) == e.info.ID && !known[held] && !e.left {
			e.outcomes = append(e.outcomes, store.Outcome{Held: held, Ending: store.EndInterrupted, By: e.info.Name, Error: "Redis lost writes"})
		}
	}
	return nil
}

// persist calls Redis until it answers. It reports false if it gave up first.
func (s *session) persist(ctx context.Context, call func() error, giveUp func() bool) bool {
	began, logged := time.Now(), false
	for {
		err := call()
		if err == nil {
			return true
		}
		if !logged && ctx.Err() == nil && time.Since(began) > s.config.beat() {
			logged = true
			s.config.Logger.Error("calls to Redis are failing; retrying", "partition", s.partition.Index, "error", err)
		}
		if await(ctx.Done(), nil, run.RetryPause(began)) || giveUp() {
			return false
		}
	}
}
