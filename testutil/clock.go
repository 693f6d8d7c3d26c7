package testutil

import (
	"time"

	"github.com/baton/baton/internal/bridge"
)

// Advance moves the clock by which jobs and recurring tasks come due, sleeps end, deadlines pass and jobs expire.
// It runs nothing.
//
// The worker counts as having been up all that time. So the next [Env.Drain] makes a job for every time of a
// recurring task that has passed, in order, and runs each before it makes the next.
func (e *Env) Advance(d time.Duration) {
	e.services.age(bridge.Engine(e.Worker), d)
	bridge.Store(e.Client).Advance(d)
	if e.embedded != nil {
		e.embedded.FastForward(d)
	}
}

// Outage calls [Env.Drain], and then moves the clock with no worker up. The times of recurring tasks that
// pass are missed, and get the jobs that their policies give them.
func (e *Env) Outage(d time.Duration) {
	e.t.Helper()
	e.Drain()
	e.Advance(d)
	e.services.forget()
}

// passMoment lets the keys of a job that has just ended expire, which takes a millisecond. Otherwise a task
// with NoOverlap would skip its next time.
func (e *Env) passMoment() {
	const moment = 2 * time.Millisecond
	if e.embedded == nil {
		time.Sleep(moment) // a server's own expiry cannot be advanced
		return
	}
	e.Advance(moment)
}
