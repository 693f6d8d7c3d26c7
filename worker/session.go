package worker

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/run"
)

// A session is a worker's dealings with one partition. Its loops (exchange, heartbeat, chores, signals)
// each have a goroutine, so that a node which is down stalls only its own.
type session struct {
	*shift
	partition *queue.Partition

	wake, beatNow, choresNow, leftoversNow bell

	// Set by signals, cleared by the exchange loop.
	announced atomic.Bool // a lane that this worker serves has new jobs
	pollNow   atomic.Bool

	fleetSize atomic.Int64 // as of the last heartbeat

	mu       sync.Mutex
	held     map[*claim]struct{}
	plain    []queue.Done // finished, and not yet in a request
	outcomes []job.Outcome
	left     bool        // handlers were left running at shutdown
	fence    *time.Timer // cancels the handlers just before the lease can lapse
	renewed  time.Time
	beatErr  error

	exchanging, relaying streak

	// These belong to the chores.
	disposed       int64 // completed jobs removed early, and not yet logged
	disposalLogged time.Time

	beating sync.Mutex // held during a heartbeat, so that none follows retire
}

func newSession(s *shift, p *queue.Partition) *session {
	created := &session{
		shift: s, partition: p, held: map[*claim]struct{}{},
		wake: newBell(), beatNow: newBell(), choresNow: newBell(), leftoversNow: newBell(),
	}
	created.exchanging.what, created.exchanging.session = "calls to Redis", created
	created.relaying.what, created.relaying.session = "relay and chores", created
	return created
}

func (s *session) claims() []*claim {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.held))
}

// settled reports whether every job that this worker claimed is in some exchange's hands.
func (s *session) settled() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.held)+len(s.plain)+len(s.outcomes) == 0
}

// report queues an outcome for the next exchange.
func (s *session) report(outcome job.Outcome) {
	s.mu.Lock()
	s.outcomes = append(s.outcomes, outcome)
	s.mu.Unlock()
	s.wake.ring()
}

// leaveClaims gives up on handlers that will not return. Their jobs stay held until the lease lapses,
// by when the process is gone, so that no job runs twice at once.
func (s *session) leaveClaims() {
	for _, c := range s.claims() {
		s.mu.Lock()
		_, running := s.held[c]
		if delete(s.held, c); running {
			s.left = true
			s.outcomes = append(s.outcomes, job.Outcome{Held: c.Held(), Ending: job.EndLeft})
		}
		s.mu.Unlock()
		if running {
			c.Abandon()
			c.logger().Warn("job ignored its context through the shutdown; another worker takes it when the lease lapses")
		}
	}
	s.wake.ring()
}

// Ready implements store.Listener.
func (s *session) Ready(queue, kind string) {
	if s.queues[queue] > 0 && s.handlers[kind] != nil {
		s.announced.Store(true)
		s.wake.ring()
	}
}

// Due implements store.Listener.
func (s *session) Due() {
	s.pollNow.Store(true)
	s.wake.ring()
}

// Stop implements store.Listener.
func (s *session) Stop(id string, request job.Action) {
	for _, c := range s.claims() {
		if c.ID == id {
			c.Obey(request)
		}
	}
}

// FollowUps implements store.Listener and run.Host.
func (s *session) FollowUps() { s.choresNow.ring() }

// Resync implements store.Listener.
func (s *session) Resync() {
	s.beatNow.ring()
	s.Due()
}

var _ run.Host = (*session)(nil)
