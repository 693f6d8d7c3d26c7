// Sim runs real workers and the real scripts on a virtual clock, breaks them in every way that it can, and
// checks Baton's promises against a model of its own:
//
//	go run -C e2e ./sim -seed 1 -faults 100000
//
// It plays rounds until that many faults have struck, prints its counts, and exits with 1 on a violation. It stops
// at the first round that fails, unless -failures allows more.
//
// A round's seed fixes its fleet, its jobs, its operators' actions, its faults and the times of all these. It does
// not fix what Go and the engine draw for themselves: IDs, the partition of a job that may go anywhere, the order
// of maps, and which of two goroutines goes first. So -round plays one seed again and again, until it fails.
//
// To read it, start with round.go. A feature joins through feature.go, a promise through check.go, and a fault
// through faults.go.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9/logging"

	"github.com/baton/baton/checkpoint"
)

type options struct {
	seed     uint64
	faults   int
	round    uint64 // if set, every round has this seed
	parallel int
	failures int
	verbose  bool
	edits    []edit // to the scripts, for the tests
}

func main() {
	var o options
	flag.Uint64Var(&o.seed, "seed", 1, "chooses the rounds")
	flag.IntVar(&o.faults, "faults", 10_000, "how many faults must strike")
	flag.Uint64Var(&o.round, "round", 0, "play only the round with this seed, as often as -faults allows")
	flag.IntVar(&o.parallel, "parallel", runtime.GOMAXPROCS(0), "how many rounds to play at once")
	flag.IntVar(&o.failures, "failures", 1, "stop once this many rounds have failed")
	flag.BoolVar(&o.verbose, "v", false, "print all of a failed round's history")
	_ = os.Setenv("GODEBUG", "tracebacklabels=1") // so that a panic names its round
	testing.Init()
	flag.Parse()

	// Only a test can have a virtual clock. This one exits by itself, so that the counts come last.
	testing.Main(func(_, _ string) (bool, error) { return true, nil }, []testing.InternalTest{{Name: "sim", F: func(t *testing.T) {
		total := simulate(t, o, os.Stdout)
		total.print(os.Stdout)
		os.Exit(min(len(total.violations), 1))
	}}}, nil, nil)
}

// simulate plays rounds, and prints each that fails.
func simulate(t *testing.T, o options, w io.Writer) *report {
	logging.Disable()
	checkpoint.Register("sim", openStore)
	debug.SetGCPercent(1000) // the heap is small, and Lua makes much garbage
	var mu sync.Mutex
	total, seeds := newReport(), newDice(o.seed, "rounds")
	next := func() (seed uint64, more bool) {
		mu.Lock()
		defer mu.Unlock()
		return cmp.Or(o.round, 1+seeds.Uint64N(1e9)), total.faults() < o.faults && total.failed < o.failures
	}
	var players sync.WaitGroup
	for range o.parallel {
		players.Go(func() {
			for seed, more := next(); more; seed, more = next() {
				result := play(t, seed, o)
				mu.Lock()
				total.add(result)
				if len(result.violations) > 0 {
					result.printViolations(w)
					fmt.Fprintf(w, "To play it again: go run -C e2e ./sim -round %d\n\n", seed)
				}
				mu.Unlock()
			}
		})
	}
	players.Wait()
	return total
}
