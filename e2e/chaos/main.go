// Chaos runs jobs on real servers and worker processes while it breaks them, and then checks Baton's
// promises against a record that it kept outside Redis:
//
//	go run -C e2e ./chaos -seed 1 -for 1m -topology cluster
//
// The seed fixes the choice of faults and jobs, but not how the processes interleave. It exits with 1
// on a violation, and keeps its journals; and with 2 if the round could not be run.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/redis/go-redis/v9/logging"
)

func main() {
	logging.Disable()
	if config := os.Getenv(workerVariable); config != "" {
		exit(work(config))
	}
	var o options
	flag.Uint64Var(&o.seed, "seed", 1, "chooses the faults and the jobs")
	flag.DurationVar(&o.duration, "for", time.Minute, "how long to apply faults")
	flag.StringVar(&o.topology, "topology", "single", "single, sentinel or cluster")
	flag.DurationVar(&o.patience, "drain", 30*time.Second, "how long the jobs may stand still once the faults have ended")
	flag.Parse()

	r, err := play(context.Background(), o)
	if err != nil {
		exit(err)
	}
	if r.print(os.Stdout); len(r.violations) > 0 {
		os.Exit(1)
	}
}

func exit(err error) {
	if err == nil {
		os.Exit(0)
	}
	fmt.Fprintln(os.Stderr, "chaos:", err)
	os.Exit(2)
}

// A report is what a round did and found.
type report struct {
	dir        string
	checked    map[string]int // what the checks covered, and what they excused
	faults     map[string]int
	violations []string
}

func (r *report) violate(promise, format string, args ...any) {
	r.violations = append(r.violations, promise+": "+fmt.Sprintf(format, args...))
}

func (r *report) print(w io.Writer) {
	for _, violation := range r.violations[:min(len(r.violations), 30)] {
		fmt.Fprintln(w, "VIOLATION", violation)
	}
	if len(r.violations) > 0 {
		fmt.Fprintln(w, "The journals and logs are in", r.dir)
	}
	table := func(title string, counts map[string]int) (sum int) {
		fmt.Fprintln(w, title)
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(w, "%8d  %s\n", counts[name], name)
			sum += counts[name]
		}
		return sum
	}
	table("Checked:", r.checked)
	fmt.Fprintf(w, "faults: %d\nviolations: %d\n", table("Applied:", r.faults), len(r.violations))
}
