package main

import (
	"fmt"
	"strings"
	"time"
)

// args are the arguments of every kind. They say all that a job does.
type args struct {
	Name    string        `json:"name"` // a child's is its parent's, a slash, and its unit
	Seed    uint32        `json:"seed"`
	Key     string        `json:"key"`
	Units   int           `json:"units"`
	Pace    time.Duration `json:"pace"`   // what a unit takes, on average
	Broken  int           `json:"broken"` // a unit that fails for good, until the round mends it
	Padding string        `json:"padding"`

	NotBefore        int64 `json:"not_before"` // in milliseconds
	ParentGeneration int   `json:"parent_generation"`
}

func newArgs(d dice, name string) args {
	a := args{
		Name: name, Seed: d.Uint32(), Key: pick(d, "a", "b"), Units: d.between(1, 14),
		Pace: pick(d, time.Millisecond, 30*time.Millisecond, 100*time.Millisecond, 200*time.Millisecond),
	}
	if d.oneIn(7) {
		a.Broken = d.between(1, a.Units)
	}
	if d.oneIn(8) {
		a.Padding = strings.Repeat("x", pick(d, 2100, 2100, 9000, 60_000)) // past 2 KiB, arguments take another way
	}
	return a
}

// dice gives the same choices for a purpose in every run of a job.
func (a args) dice(purpose string, unit int) dice {
	return newDice(uint64(a.Seed)<<16+uint64(unit), purpose)
}

func (a args) rejects(unit int) bool { return a.dice("reject", unit).oneIn(9) }

func (a args) slowestUnit() time.Duration { return 2 * a.Pace }

func (a args) tag() string { return fmt.Sprint("tag-", a.Seed%6) }
