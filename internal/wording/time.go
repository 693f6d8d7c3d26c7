package wording

import (
	"time"

	"github.com/baton/baton/internal/durations"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// Since says how long something has lasted, in whole seconds.
func Since(t time.Time) string {
	if d := time.Since(t); !t.IsZero() && d >= time.Second {
		return durations.Spell(d.Truncate(time.Second))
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
		return durations.Spell(d) + " ago"
	case d < 0:
		return "in " + durations.Spell(-d)
	}
	return "now"
}

// TimeLeft estimates what remains of a step, or says nothing if it is unknown or the job is not moving.
func TimeLeft(state worker.State, step progress.Step) string {
	if step.TimeLeft <= 0 || state != worker.Running && state != worker.Waiting {
		return ""
	}
	return durations.Spell(max(step.TimeLeft.Round(time.Second), time.Second)) // an estimate has no use for fractions
}
