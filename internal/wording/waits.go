package wording

import "github.com/baton/baton/admin"

// Wait says what holds a job back, where its state alone does not, as in "held while its tenant is paused".
func Wait(job admin.Job) string {
	if job.Held {
		return "held while its tenant is paused"
	}
	return ""
}
