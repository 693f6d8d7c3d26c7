package admin

import (
	"context"

	"github.com/baton/baton/internal/queue"
)

// pageArgs is how many bytes of large arguments a page reads, shared evenly among the jobs that have them.
const pageArgs = 1 << 20

// addLargeArgs shows the arguments that are stored apart from their jobs' records, as far as they fit.
func (v viewer) addLargeArgs(ctx context.Context, jobs []Job, large map[string]queue.Job) error {
	var ids []string
	for id, stored := range large {
		if stored.Size > 0 && stored.Size <= pageArgs/len(large) { // the first release did not store the size
			ids = append(ids, id)
		}
	}
	if ids == nil {
		return nil
	}
	payloads, err := v.store.Payloads(ctx, ids)
	for i, job := range jobs {
		if payload := payloads[job.ID]; payload != "" {
			stored := large[job.ID]
			stored.Payload = payload
			jobs[i] = v.whole(stored)
		}
	}
	return err
}
