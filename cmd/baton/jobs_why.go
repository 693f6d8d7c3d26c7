package main

import (
	"fmt"

	"github.com/baton/baton/admin"
)

// whyFacts say what holds a job back, and give the command that releases it.
func whyFacts(fact func(name string, value any), job *admin.Detail) {
	if job.Why == nil {
		return
	}
	fact("Why", job.Why.Text)
	fact("Waits for", job.Why.Jobs)
	switch job.Why.Cause {
	case "tenant-paused":
		fact("To release it", "baton tenants resume "+shellWord(job.Tenant))
	case "queue-paused":
		fact("To release it", "baton queues resume "+shellWord(job.Queue))
	case "job-paused":
		fact("To release it", "baton jobs resume "+job.ID)
	}
	if awaited := job.Awaits; awaited != nil {
		fact("Last refused", awaited.Refused)
		fact("To send it", fmt.Sprintf("baton jobs signal %s %s %s", job.ID, shellWord(awaited.Signal), shellWord(string(awaited.Example))))
	}
}
