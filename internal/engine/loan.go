package engine

import (
	"slices"
	"time"

	"github.com/baton/baton/internal/queue"
)

// A loan is a slot that a loop gives up for a waiting job. It goes straight to that job's session. If the job is short,
// its tenant's next ones follow for a least run, or the slot would be back with a long loop at once.
type loan struct {
	session *session
	next    queue.Contender
	promise queue.Promise
	asked   time.Time
	lasts   time.Duration

	until time.Time // is set when the loop stops
	lent  time.Time // to its session, the last time
}

func (l *loan) overdue() bool { return l.session.instance.since(l.asked) > promisePatience }

// passSlot returns the loan that the claim's slot goes on to, if it does.
func (c *claim) passSlot(now time.Time) *loan {
	promised := c.promised.Load()
	if promised != nil {
		promised.until = now.Add(promised.lasts)
		return promised
	}
	if c.loan != nil && now.Before(c.loan.until) {
		return c.loan
	}
	return nil
}

// lend has the session's next exchange use the loan's slot.
func (l *loan) lend() {
	s := l.session
	s.mu.Lock()
	l.lent = s.instance.clock.Now()
	s.loans = append(s.loans, l)
	s.mu.Unlock()
	s.wakeExchange.send()
}

// takeLoan needs the lock.
func (s *session) takeLoan() *loan {
	if len(s.loans) == 0 {
		return nil
	}
	l := s.loans[0]
	s.loans = s.loans[1:]
	return l
}

// recallLoans frees the slots that have been waiting for a partition that does not answer.
func (s *session) recallLoans() {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := len(s.loans)
	s.loans = slices.DeleteFunc(s.loans, func(l *loan) bool { return s.instance.since(l.lent) > 5*slowExchange })
	s.instance.slots.put(before-len(s.loans), false)
}
