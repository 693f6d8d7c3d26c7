package job

import (
	"math"
	"time"
)

// Millis is a time or a duration in milliseconds, which is all that Lua's 14 digits can hold.
type Millis int64

// Time reads m as a time. Zero is the zero time.
func (m Millis) Time() time.Time {
	if m == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m))
}

// Duration reads m as a duration.
func (m Millis) Duration() time.Duration {
	return time.Duration(min(m, math.MaxInt64/1_000_000)) * time.Millisecond
}

// MillisIn rounds a duration up, so that nothing happens early.
func MillisIn(d time.Duration) Millis {
	if d%time.Millisecond > 0 {
		return Millis(d/time.Millisecond + 1)
	}
	return Millis(d / time.Millisecond)
}

// MillisAt rounds a time up.
func MillisAt(t time.Time) Millis { return Millis(t.Add(time.Millisecond - 1).UnixMilli()) }
