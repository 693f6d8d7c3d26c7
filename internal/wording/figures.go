package wording

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/progress"
)

type number interface{ int | int64 | float64 }

// Count groups thousands, and keeps a fraction only below ten.
func Count[N number](n N) string {
	if n > 0 && n < 10 {
		return humanize.FtoaWithDigits(float64(n), 2)
	}
	return humanize.Comma(int64(float64(n) + 0.5))
}

// Bound is [Count], with a plus after a lower bound.
func Bound(count admin.Count) string {
	if count.AtLeast {
		return Count(count.N) + "+"
	}
	return Count(count.N)
}

// BoundNote explains that plus.
const BoundNote = "A + marks a lower bound: the tenant and that state both have too many jobs to count at once."

// Plural puts a count before its noun, as in "2,200 jobs".
func Plural[N number](n N, noun string) string {
	return Count(n) + " " + english.PluralWord(int(n), noun, "")
}

// Percent never rounds to none or to all.
func Percent(fraction float64) string {
	switch {
	case fraction > 0 && fraction < 0.001:
		return "<0.1%"
	case fraction < 0.1:
		return humanize.FtoaWithDigits(100*fraction, 1) + "%"
	}
	return fmt.Sprintf("%d%%", int(100*fraction+1e-9))
}

// PercentDone says how far a step has got, or nothing if its size is not known.
func PercentDone(step progress.Step) string {
	if !step.Finished && step.Total == 0 {
		return ""
	}
	return Percent(step.Fraction())
}
