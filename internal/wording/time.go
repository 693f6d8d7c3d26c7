package wording

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// Span spells a duration in its two largest units at most.
func Span(d time.Duration) string {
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

// Since says how long something has lasted, in whole seconds.
func Since(t time.Time) string {
	if d := time.Since(t); !t.IsZero() && d >= time.Second {
		return Span(d.Truncate(time.Second))
	}
	return "<1s"
}

// When places a time against now, as in "5m ago" or "in 2h".
func When(t time.Time) string {
	d := time.Since(t).Truncate(time.Second)
	if d.Abs() > 10*time.Minute {
		d = d.Truncate(time.Minute)
	}
	switch {
	case d > 0:
		return Span(d) + " ago"
	case d < 0:
		return "in " + Span(-d)
	}
	return "now"
}

// TimeLeft estimates what remains of a step, or says nothing if it is unknown or the job is not moving.
func TimeLeft(state worker.State, step progress.Step) string {
	if step.TimeLeft <= 0 || state != worker.Running && state != worker.Waiting {
		return ""
	}
	return Span(max(step.TimeLeft.Round(time.Second), time.Second)) // an estimate has no use for fractions
}
