// Package durations spells them the same way in conditions, alerts, pages and the command line.
package durations

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
)

// Spell gives a duration in its two largest units at most, as "6m" or "1m 30s".
func Spell(d time.Duration) string {
	const day = 24 * time.Hour
	pair := func(large, small time.Duration, largeName, smallName string) string {
		if d%large < small {
			return fmt.Sprintf("%d%s", d/large, largeName)
		}
		return fmt.Sprintf("%d%s %d%s", d/large, largeName, d%large/small, smallName)
	}
	switch {
	case d <= 0:
		return "0s"
	case d < time.Millisecond:
		return fmt.Sprintf("%dµs", max(d.Microseconds(), 1))
	case d < 10*time.Millisecond:
		return humanize.FtoaWithDigits(float64(d.Microseconds())/1000, 1) + "ms"
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < 10*time.Second:
		return humanize.FtoaWithDigits(d.Seconds(), 1) + "s"
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return pair(time.Minute, time.Second, "m", "s")
	case d < day:
		return pair(time.Hour, time.Minute, "h", "m")
	}
	return pair(day, time.Hour, "d", "h")
}
