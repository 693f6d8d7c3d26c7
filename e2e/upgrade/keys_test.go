//go:build unix

package main

import (
	"strings"
	"testing"
)

func TestKeysMadeByOneReleaseHoldAgainstTheOther(t *testing.T) {
	var names []string
	for name := range cases {
		if strings.HasPrefix(name, "key ") {
			names = append(names, name)
		}
	}
	check := func(f *fleet, first, second build) {
		made := f.enqueue(first, names...)
		again := f.enqueue(second, names...)
		for _, name := range names {
			if made[name].Duplicate || again[name] != (enqueued{made[name].ID, true}) {
				f.Errorf("%s: %s got %+v, and then %s got %+v", name, first.name, made[name], second.name, again[name])
			}
		}
	}
	t.Run("old first", func(t *testing.T) { eachFleet(t, func(f *fleet) { check(f, f.old, f.new) }) })
	t.Run("new first", func(t *testing.T) { eachFleet(t, func(f *fleet) { check(f, f.new, f.old) }) })
}
