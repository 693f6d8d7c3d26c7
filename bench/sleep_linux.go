package main

import (
	"syscall"
	"time"
)

// sleepUntil bypasses Go's timers, which on Linux can overshoot by a whole millisecond.
func sleepUntil(due time.Time) {
	for left := time.Until(due); left > 0; left = time.Until(due) {
		span := syscall.NsecToTimespec(int64(left))
		_ = syscall.Nanosleep(&span, nil) // the loop covers an interruption
	}
}
