package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/internal/testkit/testenv"
)

// A comparison is one row of the report: Baton beside peers or a baseline, or alone against a limit.
//
//	func init() {
//		register(comparison{
//			name: "csv-read", work: "rows read and decoded", unit: "rows/s", target: 0.5,
//			contenders: []contender{{"baton", readWithBaton}, {"encoding/csv", readBare}},
//		})
//	}
type comparison struct {
	name, work, unit string
	lowerIsBetter    bool

	// contenders are Baton, named "baton", and whatever it is measured against.
	contenders []contender
	// target is the advantage that Baton should have over the best other contender, or over the one
	// named in against.
	target  float64
	against string
	// limit, for a figure with no peer, is the worst that it should be.
	limit float64

	// onlyWaits lets all runs happen at once, since they do not compete for the machine.
	onlyWaits bool
}

// A contender measures one system once, and checks that the work was really done. If its error
// wraps [testenv.ErrNotInstalled], the report says so and goes on without it.
type contender struct {
	name string
	run  func(*trial) (float64, error)
}

const baton = "baton"

var comparisons = map[string]comparison{}

// register adds comparisons. Call it from an init function.
func register(cs ...comparison) {
	for _, c := range cs {
		if _, taken := comparisons[c.name]; taken {
			panic("two comparisons are named " + c.name)
		}
		comparisons[c.name] = c
	}
}

type options struct {
	runs    int
	quick   bool
	systems []string // nil for all
}

// choose returns the named comparisons, or all of them, with only the contenders asked for.
func choose(names []string, opts options) ([]comparison, error) {
	if opts.runs < 1 {
		return nil, errors.New("-runs must be at least 1")
	}
	all := slices.Sorted(maps.Keys(comparisons))
	if len(names) == 0 {
		names = all
	}
	var chosen []comparison
	seen := map[string]bool{}
	for _, name := range names {
		c, ok := comparisons[name]
		if !ok {
			return nil, fmt.Errorf("no comparison is named %q: choose from %s", name, strings.Join(all, ", "))
		}
		c.contenders = slices.DeleteFunc(slices.Clone(c.contenders), func(who contender) bool {
			seen[who.name] = true
			return opts.systems != nil && !slices.Contains(opts.systems, who.name)
		})
		if len(c.contenders) > 0 {
			chosen = append(chosen, c)
		}
	}
	for _, name := range opts.systems {
		if !seen[name] {
			return nil, fmt.Errorf("no contender here is named %q: choose from %s", name, strings.Join(slices.Sorted(maps.Keys(seen)), ", "))
		}
	}
	return chosen, nil
}

// measure runs the contenders in turn, so that a change in the machine's speed touches all alike.
func (c comparison) measure(ctx context.Context, opts options) (report, error) {
	trials := make([][]*trial, len(c.contenders))
	var wg sync.WaitGroup
	for round := range opts.runs {
		for i, who := range c.contenders {
			t := &trial{ctx: ctx, quick: opts.quick, round: round, rounds: opts.runs}
			trials[i] = append(trials[i], t)
			wg.Go(func() { t.run(who.run) })
			if !c.onlyWaits {
				wg.Wait()
			}
		}
	}
	wg.Wait()

	var figures []figure
	for i, who := range c.contenders {
		f, err := summarize(who.name, trials[i])
		if errors.Is(err, testenv.ErrNotInstalled) {
			f = figure{Name: who.name, LeftOut: err.Error()}
		} else if err != nil {
			return report{}, fmt.Errorf("%s: %w", who.name, err)
		}
		figures = append(figures, f)
	}
	return c.judge(figures), nil
}
