package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
)

// A table is one group of counts.
type table string

const (
	workload table = "Workload"
	actions  table = "Actions that applied"
	checked  table = "Checked"
	excused  table = "Excused"
	struck   table = "Faults that struck"
)

// A report is what one round or many did and found.
type report struct {
	title          string
	rounds, failed int
	counts         map[table]map[string]int
	violations     []violation
}

type violation struct {
	rule    rule
	text    string
	history []string
}

func newReport() *report {
	return &report{counts: map[table]map[string]int{workload: {}, actions: {}, checked: {}, excused: {}, struck: {}}}
}

func (r *report) count(t table, name string) { r.counts[t][name]++ }

func (r *report) faults() (sum int) {
	for _, n := range r.counts[struck] {
		sum += n
	}
	return sum
}

func (r *report) add(round *report) {
	r.rounds++
	r.failed += min(len(round.violations), 1)
	r.violations = append(r.violations, round.violations...)
	for t, counts := range round.counts {
		for name, n := range counts {
			r.counts[t][name] += n
		}
	}
}

// printViolations gives the history of the first alone, since the others mostly follow from it.
func (r *report) printViolations(w io.Writer) {
	fmt.Fprintln(w, r.title)
	for i, v := range r.violations[:min(len(r.violations), 5)] {
		fmt.Fprintf(w, "VIOLATION of %s: %s\n", v.rule, v.text)
		if i > 0 {
			continue
		}
		for _, line := range v.history {
			fmt.Fprintln(w, "   ", line)
		}
	}
}

func (r *report) print(w io.Writer) {
	for _, t := range []table{workload, actions, checked, excused, struck} {
		fmt.Fprintf(w, "%s:\n", t)
		for _, name := range slices.Sorted(maps.Keys(r.counts[t])) {
			fmt.Fprintf(w, "%9d  %s\n", r.counts[t][name], name)
		}
	}
	fmt.Fprintf(w, "rounds: %d\nfaults: %d\nviolations: %d\n", r.rounds, r.faults(), len(r.violations))
}
