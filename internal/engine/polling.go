package engine

import (
	"math/rand/v2"
	"time"

	"github.com/baton/baton/internal/queue"
)

// Every idle worker hears that a queue has new jobs. One that keeps losing the race for them waits a
// random time before it tries, which grows with the fleet. So whatever its size, some worker looks within
// a few milliseconds, and not many more do.
const (
	backoffPerWorker = 4 * time.Millisecond
	maxRaceBackoff   = 400 * time.Millisecond
)

// minToSplit is the number of jobs below which two half exchanges cost Redis more than overlapping them saves.
const minToSplit = 16

// A poller decides when a session asks for jobs, and for how many.
type poller struct {
	concurrency int

	shouldClaim bool      // there may be jobs that no exchange has looked for
	plenty      bool      // the last claim got all that it asked for
	backlog     bool      // it did, and claims are large enough to split
	pollAt      time.Time // when to exchange even with nothing to report or claim

	racing     bool          // the next claim answers an announcement
	backoff    time.Duration // the mean wait before doing so
	backingOff bool          // that wait has begun, so more announcements do not shorten it
}

// announce takes note that a queue has new jobs.
func (p *poller) announce(now time.Time) {
	p.racing = true
	switch {
	case p.backoff == 0:
		p.shouldClaim = true
	case !p.backingOff:
		p.backingOff = true
		p.pollBy(now.Add(rand.N(2 * p.backoff)))
	}
}

func (p *poller) pollBy(at time.Time) {
	if at.Before(p.pollAt) {
		p.pollAt = at
	}
}

// polled takes note of a poll, and of when the next is due.
func (p *poller) polled(next time.Time) {
	p.pollAt = next
	p.backingOff = false
	p.shouldClaim = true
}

// batchSize is the most that one exchange claims. In a backlog that leaves half for the other stream.
func (p *poller) batchSize() int {
	if p.backlog {
		return min((p.concurrency+1)/2, queue.MaxClaims)
	}
	return min(p.concurrency, queue.MaxClaims)
}

// claimed takes note of the answer to an exchange that asked for jobs.
func (p *poller) claimed(answer *queue.Answer, workers int64) {
	p.plenty = answer.More
	p.backlog = answer.More && p.concurrency > 1 && p.concurrency+len(answer.Ahead) >= minToSplit
	p.shouldClaim = p.shouldClaim || answer.More
	if len(answer.Jobs) > 0 {
		p.backoff = 0
	} else if p.racing && workers > 1 {
		p.backoff = min(2*p.backoff+time.Millisecond, time.Duration(workers)*backoffPerWorker, maxRaceBackoff)
	}
	p.racing = false
}
