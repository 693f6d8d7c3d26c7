package engine

import (
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

// Jobs that are far shorter than a round trip would leave their slots empty most of the time. So a session
// that keeps meeting them claims more than it has slots for, and each starts as another ends.
const (
	aheadHorizon  = 2 * time.Millisecond // it claims what should start within this time
	aheadPatience = 8 * time.Millisecond // and hands back what has not within this
	leastStreak   = 64
)

// A streak is a session's latest runs, as far back as they were brief and could have waited.
type streak struct {
	runs int
	time time.Duration
}

func (s *streak) add(ran time.Duration, mayWait bool) {
	switch {
	case !mayWait || ran > aheadHorizon:
		*s = streak{}
	case s.runs == 4*queue.MaxClaims: // so that it follows a change of pace
		s.runs, s.time = s.runs/2+1, s.time/2+ran
	default:
		s.runs, s.time = s.runs+1, s.time+ran
	}
}

// ahead is how many jobs to claim beyond some of a worker's slots. They may be bound by its cores, which
// all of its slots share.
func (s streak) ahead(slots, concurrency, cores int) int {
	if s.runs < leastStreak {
		return 0
	}
	mean := max(s.time/time.Duration(s.runs), time.Microsecond)
	inHorizon := int(aheadHorizon/mean) * min(cores, concurrency)
	return min(inHorizon*slots/concurrency, s.runs, queue.MaxClaims-slots)
}

// A standby is a job that was claimed ahead, and has no slot yet.
type standby struct {
	job     job.Record
	claim   string
	arrived time.Time
}

// standBy keeps jobs until slots are passed to them. It hands them back if one may not wait, or if those before
// them did not all start.
func (s *session) standBy(jobs []job.Record, claim string, now time.Time, othersStarted bool) {
	if len(jobs) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	mayWait := othersStarted
	for _, record := range jobs {
		s.standbys = append(s.standbys, standby{record, claim, now})
		mayWait = mayWait && record.MayWait()
	}
	if !mayWait {
		s.handBackStandbys() // all of them, so that none overtakes another
		return
	}
	s.instance.clock.AfterFunc(aheadPatience, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.dropIfOverdue(s.instance.clock.Now())
	})
}

// nextStandby returns a claim on the job that takes over a slot, or nil. It needs the lock.
func (s *session) nextStandby(now time.Time) *claim {
	s.dropIfOverdue(now)
	if len(s.standbys) == 0 {
		return nil
	}
	next := s.standbys[0]
	s.standbys[0] = standby{}
	s.standbys = s.standbys[1:]
	c := s.newClaim(next.job, next.claim, now)
	s.held[c] = struct{}{}
	return c
}

// dropIfOverdue needs the lock.
func (s *session) dropIfOverdue(now time.Time) {
	if len(s.standbys) > 0 && (now.Sub(s.standbys[0].arrived) >= aheadPatience || s.instance.stopping.Load()) {
		s.handBackStandbys()
	}
}

// handBackStandbys needs the lock.
func (s *session) handBackStandbys() {
	if len(s.standbys) == 0 {
		return
	}
	for _, waiting := range s.standbys {
		s.outcomes = append(s.outcomes, unstarted(waiting.job.ID, waiting.claim))
	}
	s.standbys, s.streak = nil, streak{}
	s.wakeExchange.send()
}
