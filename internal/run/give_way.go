package run

import (
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/clock"
)

// resuming is what a run knows of stopping where it is and going on later.
type resuming struct {
	fromHere  bool // a later run would repeat nothing that came before this boundary
	timed     bool
	stepBegan time.Time
	inSteps   time.Duration // that have ended, and so would not run again
	reached   atomic.Int64  // see [Run.Resumable]; in Unix nanoseconds
}

func (r *resuming) beginStep(clock clock.Clock) {
	r.forget()
	r.stepBegan = clock.Now()
}

func (r *resuming) endStep(clock clock.Clock) {
	r.forget()
	r.inSteps += clock.Now().Sub(r.stepBegan)
}

func (r *resuming) forget() {
	r.fromHere, r.timed = false, false
	r.reached.Store(0)
}

// noteResumable is called when a unit has ended that a later run would leave out.
func (r *Run) noteResumable() {
	r.resuming.fromHere = true
	if !r.resuming.timed {
		r.resuming.timed = true
		r.resuming.reached.Store(r.Host.Clock.Now().Add(-r.resuming.inSteps).UnixNano())
	}
}

// Resumable reports whether the run is in a loop that can give way. The cost of a resume is judged by how long it
// took to finish that loop's first unit, leaving out the steps before. It is safe for concurrent use.
func (r *Run) Resumable(started time.Time) (cost time.Duration, can bool) {
	reached := r.resuming.reached.Load()
	return time.Unix(0, reached).Sub(started), reached != 0
}

// AskWay asks the run to stop at the next boundary from which it can resume, or takes that back.
func (s *Stopper) AskWay(asked bool) {
	s.wayAsked.Store(asked)
	s.attention.Store(true)
}

func (r *Run) giveWayIfAsked() {
	if !r.Stop.wayAsked.Load() {
		return
	}
	r.attention.Store(true) // until such a boundary has come
	if r.resuming.fromHere {
		r.Stop.Request(Displaced)
	}
}
