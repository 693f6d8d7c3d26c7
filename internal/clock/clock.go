// Package clock is the time that a worker's loops and commits go by, so that a test can supply its own.
package clock

import "time"

// A Clock tells the time and sets timers. It is safe for concurrent use.
type Clock interface {
	Now() time.Time
	AfterFunc(d time.Duration, f func()) Timer
}

// A Timer is what AfterFunc returns. Its methods are those of a time.Timer.
type Timer interface {
	Stop() bool
	Reset(d time.Duration) bool
}

// System is the clock of package time.
type System struct{}

// Now implements Clock.
func (System) Now() time.Time { return time.Now() }

// AfterFunc implements Clock.
func (System) AfterFunc(d time.Duration, f func()) Timer { return time.AfterFunc(d, f) }

// Still is a Clock whose timers never fire. On it no commit is made, and no lease runs out, because of how
// long a test takes.
type Still struct{ System }

// AfterFunc implements Clock.
func (Still) AfterFunc(time.Duration, func()) Timer { return NoTimer{} }

// NoTimer is a Timer that never fires.
type NoTimer struct{}

// Stop implements Timer.
func (NoTimer) Stop() bool { return false }

// Reset implements Timer.
func (NoTimer) Reset(time.Duration) bool { return false }
