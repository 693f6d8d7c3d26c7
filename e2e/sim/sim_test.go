package main

import (
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

func TestFleetKeepsEveryPromise(t *testing.T) {
	var output strings.Builder
	total := simulate(t, options{seed: 1, faults: 5000, parallel: 2, failures: 1}, &output)
	total.print(&output)
	t.Log(output.String())
	if len(total.violations) > 0 {
		t.Fatal("the simulation found a violation")
	}
	for _, f := range faults {
		if total.counts[struck][f.name] == 0 {
			t.Errorf("the fault %q never struck", f.name)
		}
	}
	for _, action := range allActions {
		if total.counts[actions][string(action)] == 0 {
			t.Errorf("the action %q never applied", action)
		}
	}
}

func TestSimulationCatchesAFaultThatIsPutBack(t *testing.T) {
	for name, c := range map[string]struct {
		edits map[string]string // by the pattern that each replaces
		want  []rule
		says  string
	}{
		"no fencing": {
			edits: map[string]string{`holder ~= \S+`: `holder == ''`, `claim == report\.claim`: `claim ~= ''`},
			want:  []rule{fenced},
		},
		"no repeat guard": {
			edits: map[string]string{`seq - last_seq`: `1`},
			want:  []rule{runsOnce, actsOnce, fenced},
		},
		"a restart drops new children as twins of the old": {
			edits: map[string]string{`not is_doomed\(twin, job\)`: `true`},
			want:  []rule{noSkip}, says: "never started its child",
		},
		"a cancel misses the children of a dead child": {
			edits: map[string]string{`'dead-children', .cancel.`: `'nobody', 'cancel'`},
			want:  []rule{actsAsOne}, says: "was cancelled",
		},
		"a resume releases a child that was paused on its own": {
			edits: map[string]string{`and job\.ownPause then`: `and false then`},
			want:  []rule{actsAsOne}, says: "paused on its own",
		},
		"a signal does not wake its job": {
			edits: map[string]string{`if awaits_it\(job\) then`: `if false then`},
			want:  []rule{runsOnce}, says: "a signal that it has accepted",
		},
		"a join meets its deadline early": {
			edits: map[string]string{`wait\.due <= now\(\)`: `(not wait.outline and not wait.sleeps or wait.due <= now())`},
			want:  []rule{limits}, says: "met deadline",
		},
		"a debounced job does not wait for its twin": {
			edits: map[string]string{`job\.follows = twin and twin\.id`: `job.follows = nil`},
			want:  []rule{limits}, says: "started before",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o, applied := options{faults: 1, parallel: 1, failures: 1}, map[string]*atomic.Bool{}
			for pattern, replacement := range c.edits {
				found := new(atomic.Bool)
				applied[pattern] = found
				o.edits = append(o.edits, edit{regexp.MustCompile(pattern), replacement, func() { found.Store(true) }})
			}
			// Each of these is caught in a quarter of the rounds or more, so fifty do not all miss it.
			for o.seed = range uint64(50) {
				var output strings.Builder
				total := simulate(t, o, &output)
				for pattern, found := range applied {
					if !found.Load() {
						t.Fatalf("no script has %s any longer, so the fault was not put back", pattern)
					}
				}
				if slices.ContainsFunc(total.violations, func(v violation) bool { return slices.Contains(c.want, v.rule) && strings.Contains(v.text, c.says) }) {
					t.Logf("round %d caught it:\n%s", o.seed+1, &output)
					return
				}
			}
			t.Error("fifty rounds found no violation")
		})
	}
}
