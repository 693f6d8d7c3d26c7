package run

import (
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

// A pulse shows the heartbeat whether a loop is moving, at no cost to its units: the heartbeat asks for the
// attention of the next boundary, and sees next time whether one has come.
type pulse struct {
	passed   atomic.Bool  // a boundary, since the heartbeat last looked
	expected atomic.Int64 // see [Run.ExpectLull]

	// These belong to the heartbeat.
	seen    time.Time     // when it last found that one had
	longest time.Duration // between two such times
}

// ExpectLull says that the present step may go this long between boundaries.
func (r *Run) ExpectLull(d time.Duration) { r.state().pulse.expected.Store(int64(d)) }

// TakePulse returns the lull that the run's loop is in, if any. Only the heartbeat may call it.
func (r *Run) TakePulse(now time.Time) queue.Lull {
	r.mu.Lock()
	st := r.lazyState
	r.mu.Unlock()
	if st == nil {
		return queue.Lull{}
	}
	p := &st.pulse
	if p.seen.IsZero() {
		p.seen = now
	}
	passed := p.passed.Swap(false)
	r.attention.Store(true)
	if passed {
		p.longest = max(p.longest, now.Sub(p.seen))
		p.seen = now
	}
	lull := job.MillisIn(now.Sub(p.seen))
	if _, hasFinishedUnit := r.Resumable(now); hasFinishedUnit {
		return queue.Lull{For: lull, Usual: job.MillisIn(max(p.longest, time.Duration(p.expected.Load()), time.Millisecond))}
	}
	if inLoop := r.inStep.Load() && r.plainStep.Load() == nil; inLoop {
		return queue.Lull{For: lull}
	}
	return queue.Lull{}
}
