package engine

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/clock"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/saved"
)

// A session is an instance's dealings with one partition. Each has loops of its own, so that a node which
// is down stalls only its partitions.
type session struct {
	instance  *instance
	partition *queue.Partition
	log       *slog.Logger
	host      run.Host

	wakeExchange, wakeHeartbeat, wakeMaintenance, wakeLeftovers wakeup

	// Signals from Redis set these, and the exchange clears them.
	announced atomic.Bool // a queue and kind that this worker serves has new jobs
	pollNow   atomic.Bool

	fleetSize atomic.Int64 // as of the last heartbeat

	mu       sync.Mutex
	held     map[*claim]struct{}
	standbys []standby
	streak   streak
	plain    []queue.Done // finished, and not yet in a request
	outcomes []job.Outcome
	loans    []*loan     // that wait for an exchange
	left     bool        // handlers were left running at shutdown
	fence    clock.Timer // cancels the handlers just before the lease can lapse
	renewed  time.Time
	beatErr  error

	exchangeFailures, maintenanceFailures failures

	// These belong to maintenance.
	disposed       int64 // completed jobs removed early, and not yet logged
	disposalLogged time.Time

	// leaseCall keeps a heartbeat from overtaking retire. It is no mutex, so that a wait for it can end.
	leaseCall chan struct{}
}

func newSession(in *instance, p *queue.Partition, probe run.Probe) *session {
	s := &session{
		instance: in, partition: p, log: in.config.Logger, held: map[*claim]struct{}{}, leaseCall: make(chan struct{}, 1),
		wakeExchange: newWakeup(), wakeHeartbeat: newWakeup(), wakeMaintenance: newWakeup(), wakeLeftovers: newWakeup(),
	}
	s.host = run.Host{
		Context: in.jobCtx, Store: in.engine.Store, Partition: p, Writer: saved.NewWriter(p), Clock: in.clock,
		Sweeper: &in.engine.sweeper, FollowUps: s.wakeMaintenance.send, Probe: probe,
		Refused: func(err error) {
			s.maintenanceFailures.note(err)
			s.wakeMaintenance.send() // which repairs what it left, and notes when the failures have ended
		},
	}
	s.exchangeFailures = failures{what: "calls to Redis", session: s}
	s.maintenanceFailures = failures{what: "commits, relay or maintenance", session: s}
	return s
}

func (s *session) claims() []*claim {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.held))
}

// idle reports whether no job is claimed, and no outcome is waiting for an exchange.
func (s *session) idle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.held)+len(s.standbys)+len(s.plain)+len(s.outcomes) == 0
}

// report queues an outcome for the next exchange.
func (s *session) report(outcome job.Outcome) {
	s.mu.Lock()
	s.outcomes = append(s.outcomes, outcome)
	s.mu.Unlock()
	s.wakeExchange.send()
}

// takeReports moves as many queued outcomes into a request as it may carry, and reports whether any are left.
// It needs the lock.
func (s *session) takeReports(req *queue.Request) (behind bool) {
	req.Plain, s.plain = cut(s.plain, queue.MaxPlain)
	req.Outcomes, s.outcomes = cut(s.outcomes, queue.OutcomesThatFit(s.outcomes))
	return len(s.plain)+len(s.outcomes) > 0
}

func cut[T any](list []T, limit int) (head, rest []T) {
	if len(list) <= limit {
		return list, nil
	}
	return list[:limit:limit], list[limit:]
}

// leaveClaims gives up on handlers that will not return. Their jobs stay held until the lease lapses,
// by when the process is gone, so that no job runs twice at once.
func (s *session) leaveClaims() {
	s.mu.Lock()
	left := slices.Collect(maps.Keys(s.held))
	clear(s.held)
	for _, c := range left {
		s.left = true
		s.outcomes = append(s.outcomes, job.Outcome{Held: c.held(), Ending: job.EndLeft})
	}
	s.mu.Unlock()
	for _, c := range left {
		c.run.Stop.Abandon()
		c.logger().Warn("job ignored its context through the shutdown; another worker takes it when the lease lapses")
	}
	s.wakeExchange.send()
}

// Ready implements queue.Listener.
func (s *session) Ready(queue, kind string) {
	if s.instance.queues[queue] > 0 && s.instance.engine.Handlers[kind] != nil {
		s.announced.Store(true)
		s.wakeExchange.send()
	}
}

// Due implements queue.Listener.
func (s *session) Due() {
	s.pollNow.Store(true)
	s.wakeExchange.send()
}

// Stop implements queue.Listener.
func (s *session) Stop(id string, request job.Action) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(s.standbys, func(waiting standby) bool { return waiting.job.ID == id }) {
		s.handBackStandbys()
	}
	for c := range s.held {
		if c.run.Job.ID == id {
			c.run.Stop.Obey(request)
		}
	}
}

// FollowUps implements queue.Listener.
func (s *session) FollowUps() { s.wakeMaintenance.send() }

// Resync implements queue.Listener.
func (s *session) Resync() {
	s.wakeHeartbeat.send()
	s.Due()
}
