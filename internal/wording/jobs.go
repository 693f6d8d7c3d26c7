package wording

import (
	"github.com/baton/baton/admin"
	"github.com/baton/baton/worker"
)

// ErrorHeading goes above a job's error.
func ErrorHeading(job admin.Job) string {
	if job.Recovered() {
		return "Earlier error"
	}
	return "Last error"
}

// Error returns a job's error for a list, marked if the job has got past it.
func Error(job admin.Job) string {
	if job.Recovered() {
		return "earlier: " + job.Error
	}
	return job.Error
}

// ChildState does not call a child dead when it is no longer there, since it may have been retried and completed.
func ChildState(child admin.Child) string {
	if child.Gone && child.State == worker.Dead {
		return "gone"
	}
	return string(child.State)
}

// ChildHistory says what its state leaves out about a child that died.
func ChildHistory(child admin.Child) string {
	switch {
	case !child.Died:
		return ""
	case child.Gone && child.State == worker.Dead:
		return "It died, and has since completed or been removed."
	case child.State == worker.Dead || child.State == worker.Cancelled:
		return ""
	}
	return "It died, and was retried."
}
