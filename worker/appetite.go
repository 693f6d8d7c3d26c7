package worker

import (
	"math/rand/v2"
	"time"

	"github.com/baton/baton/internal/queue"
)

// An idle worker that keeps losing announced jobs to others waits a random time, which grows with the
// fleet. So whatever its size, some worker looks within a few milliseconds, and not many more do.
const (
	shynessEach = 4 * time.Millisecond
	maxShyness  = 400 * time.Millisecond
)

// minToSplit is the concurrency below which two half exchanges cost Redis more than overlapping them saves.
const minToSplit = 16

// An appetite decides when a session asks for jobs.
type appetite struct {
	hungry  bool      // there may be jobs that no exchange has looked for
	backlog bool      // the last claim got all that it asked for, and there are slots enough to split
	pollAt  time.Time // when to exchange even with nothing to report or claim

	shyness time.Duration
	racing  bool // the next claim answers an announcement
	putOff  bool // pollAt is already drawn for one
}

// hear takes note of an announcement.
func (a *appetite) hear(now time.Time) {
	if a.racing = true; a.shyness == 0 {
		a.hungry = true
	} else if !a.putOff {
		a.putOff = true
		a.pollBy(now.Add(rand.N(2 * a.shyness)))
	}
}

func (a *appetite) pollBy(at time.Time) {
	if at.Before(a.pollAt) {
		a.pollAt = at
	}
}

// portion is the most that one exchange claims. In a backlog that leaves half for the other stream.
func (a *appetite) portion(concurrency int) int {
	if a.backlog {
		concurrency = (concurrency + 1) / 2
	}
	return min(concurrency, queue.MaxClaims)
}

func (a *appetite) learn(req *queue.Request, answer queue.Answer, concurrency int, workers int64) {
	if answer.NextDue >= 0 {
		a.pollBy(time.Now().Add(answer.NextDue))
	}
	if req.Want == 0 {
		return
	}
	a.backlog, a.hungry = answer.More && concurrency >= minToSplit, a.hungry || answer.More
	if len(answer.Jobs) > 0 {
		a.shyness = 0
	} else if a.racing && workers > 1 {
		a.shyness = min(2*a.shyness+time.Millisecond, time.Duration(workers)*shynessEach, maxShyness)
	}
	a.racing = false
}
