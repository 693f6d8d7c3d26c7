package wording

import (
	"fmt"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/worker"
)

// Wait says what holds a job back, where its state alone does not, as in "held while its tenant is paused".
func Wait(job admin.Job) string {
	switch {
	case job.Held:
		return "held while its tenant is paused"
	case job.Awaits != nil:
		return fmt.Sprintf("awaits the signal “%s”", job.Awaits.Signal)
	case job.Sleeps != "":
		return fmt.Sprintf("sleeps in the step “%s”", job.Sleeps)
	case job.Follows != "":
		return "waits for its twin to end"
	case job.State == worker.Waiting:
		return "waits for its children"
	case !job.Latest.IsZero():
		return "debounced: waits for a pause in enqueues"
	}
	return ""
}

// Deadline returns that of a job's signal or join, or the zero time.
func Deadline(job admin.Job) time.Time {
	switch {
	case job.Awaits != nil:
		return job.Awaits.Deadline
	case job.State == worker.Waiting && job.Follows == "":
		return job.Due
	}
	return time.Time{}
}
