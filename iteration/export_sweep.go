package iteration

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/segment"
)

const (
	segmentRoot  = ".baton/"
	segmentsSort = "segments"
)

func init() { run.RegisterSweeper(segmentsSort, sweepSegments) }

func segmentsLeftover(f segment.File) string {
	return run.Leftover(segmentsSort, f.Prefix+" "+f.Bucket.URL())
}

func sweepSegments(ctx context.Context, address string) error {
	prefix, url, _ := strings.Cut(address, " ")
	if !strings.HasPrefix(prefix, segmentRoot) || prefix == segmentRoot {
		return fmt.Errorf("%q is not the prefix of an export's segments", prefix)
	}
	bucket, err := recallBucket(ctx, url)
	if err != nil {
		return err
	}
	return segment.Clear(ctx, bucket, prefix)
}

// sweepIfStale covers the one case that the sweep at a job's end cannot: a worker that was frozen until
// after it, and uploaded a segment before it found its lease gone.
func sweepIfStale(ctx context.Context, r *run.Run, f segment.File) {
	if !r.Abandoned() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	j, err := r.Store.Job(ctx, r.ID)
	if errors.Is(err, queue.ErrNotFound) ||
		err == nil && (j.Generation > r.Generation || j.State == job.Completed || j.State == job.Cancelled) {
		_ = segment.Clear(ctx, f.Bucket, f.Prefix) // there is nobody left to tell
	}
}

// usedBuckets are those that this process has exported to. Sweeping through them needs no second set of
// credentials, and works for a Bucket that Open does not know.
var usedBuckets struct {
	sync.Mutex
	byURL map[string]checkpoint.Bucket
}

const maxUsedBuckets = 1000

func rememberBucket(bucket checkpoint.Bucket) {
	usedBuckets.Lock()
	defer usedBuckets.Unlock()
	if usedBuckets.byURL == nil || len(usedBuckets.byURL) >= maxUsedBuckets {
		usedBuckets.byURL = map[string]checkpoint.Bucket{}
	}
	usedBuckets.byURL[bucket.URL()] = bucket
}

func recallBucket(ctx context.Context, url string) (checkpoint.Bucket, error) {
	usedBuckets.Lock()
	bucket := usedBuckets.byURL[url]
	usedBuckets.Unlock()
	if bucket != nil {
		return bucket, nil
	}
	return checkpoint.Open(ctx, url)
}
