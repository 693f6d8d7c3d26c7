package worker

import (
	"fmt"
	"time"

	"github.com/baton/baton/internal/job"
)

// Debounce makes one run of a burst of enqueues that have the same values in the argument fields or, with no
// fields, the same arguments. They must have the same tenant and limit key too.
//
// The job starts once no enqueue has come for quiet, and no later than longest after the first. Until then each
// enqueue gives it its own arguments and options, and returns its ID. One that comes after the job has started
// makes one more job, which waits for that one to end. A longest of math.MaxInt64 means no limit.
func Debounce(quiet, longest time.Duration, fields ...string) KindOption {
	return kindOption(func(d *definition) error {
		d.data.Quiet, d.data.Longest, d.data.UniqueBy = job.MillisIn(quiet), job.MillisIn(longest), fields
		if longest < quiet {
			return fmt.Errorf("the longest wait of Debounce is %v: it must be at least the quiet time, %v", longest, quiet)
		}
		return positive("the quiet time of Debounce", quiet)
	})
}
