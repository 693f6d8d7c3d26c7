package durations

import (
	"testing"
	"time"
)

func TestADurationHasAtMostTwoUnits(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "0s", 1: "1µs", 250 * time.Microsecond: "250µs", 1250 * time.Microsecond: "1.2ms", 1500 * time.Millisecond: "1.5s",
		20500 * time.Millisecond: "20s", 90 * time.Second: "1m 30s", time.Hour + time.Second: "1h", 49 * time.Hour: "2d 1h",
	} {
		if got := Spell(d); got != want {
			t.Errorf("%v is spelled %q, want %q", d, got, want)
		}
	}
}
