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
	recorded atomic.Bool  // progress, at a boundary of a hand-written loop
	expected atomic.Int64 // see [Run.ExpectLull]
	earlier  atomic.Int64 // what the step's finished units took in earlier runs, all together
	isNew    atomic.Bool  // a step has begun or ended, since the heartbeat last looked

	// These belong to the heartbeat.
	began   time.Time     // the step, or the work after it
	seen    time.Time     // when it last found that one had
	longest time.Duration // between two such times
}

// restart is for the start and the end of a step. What came before says nothing of the pace of what follows.
func (p *pulse) restart() {
	p.recorded.Store(false)
	p.expected.Store(0)
	p.earlier.Store(0)
	p.isNew.Store(true)
}

// ExpectLull says that the present step may go this long between boundaries.
func (r *Run) ExpectLull(d time.Duration) { r.state().pulse.expected.Store(int64(d)) }

// TakePulse returns the lull that the run's loop or step is in, if any. Only the heartbeat may call it.
func (r *Run) TakePulse(now time.Time) queue.Lull {
	r.mu.Lock()
	st := r.lazyState
	r.mu.Unlock()
	if st == nil {
		return queue.Lull{}
	}
	p := &st.pulse
	isNew := p.isNew.Swap(false)
	if isNew || p.seen.IsZero() {
		p.began, p.seen = now, now
		p.longest = 0
	}
	passed := p.passed.Swap(false)
	r.attention.Store(true)
	if passed {
		p.longest = max(p.longest, now.Sub(p.seen))
		p.seen = now
	}
	lull := queue.Lull{For: job.MillisIn(now.Sub(p.seen))}
	usual := job.MillisIn(max(p.longest, time.Duration(p.expected.Load()), time.Millisecond))
	_, resumable := r.Resumable(now)
	switch {
	case resumable:
		lull.Usual = usual
	case p.recorded.Load():
		lull.Usual = usual
		lull.Repeats = job.MillisAt(p.began)
	case r.inStep.Load():
		lull.Plain = r.plainStep.Load() != nil
		if earlier := time.Duration(p.earlier.Load()); earlier > 0 {
			lull.Earlier = max(job.MillisIn(earlier), usual)
		}
	default:
		return queue.Lull{}
	}
	return lull
}
