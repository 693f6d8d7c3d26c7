package iteration

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/leftover"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/segment"
)

// sweepIfStale covers the one case that the sweep at a job's end cannot: a worker that was frozen until
// after it, and uploaded a segment before it found its lease gone.
func sweepIfStale(ctx context.Context, r *run.Run, f segment.File) {
	if !r.Stop.Abandoned() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	j, err := r.Host.Store.Job(ctx, r.Job.ID)
	if errors.Is(err, queue.ErrNotFound) ||
		err == nil && (j.Generation > r.Job.Generation || j.State == job.Completed || j.State == job.Cancelled) {
		_ = leftover.Clear(ctx, f.Bucket, f.Prefix) // there is nobody left to tell
	}
}
