package engine

import (
	"testing"
	"time"
)

func TestClaimsAheadOnlyWhatWillStartSoon(t *testing.T) {
	for name, test := range map[string]struct {
		runs        int
		each        time.Duration
		slots, want int
	}{
		"too few runs to tell":       {leastStreak - 1, time.Microsecond, 10, 0},
		"no more than it has seen":   {100, time.Microsecond, 10, 100},
		"no more than one call fits": {10_000, time.Microsecond, 10, 490},
		"as many as the cores run":   {1000, 100 * time.Microsecond, 10, 40},
		"the share of one slot":      {1000, 100 * time.Microsecond, 1, 4},
		"runs that are not brief":    {1000, 3 * time.Millisecond, 10, 0},
	} {
		var s streak
		for range test.runs {
			s.add(test.each, true)
		}
		if got := s.ahead(test.slots, 10, 2); got != test.want {
			t.Errorf("%s: it claims %d ahead, not %d", name, got, test.want)
		}
	}
}
