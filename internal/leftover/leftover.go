// Package leftover removes what an ended job has left outside Redis: the segments of its exports.
//
// A job commits the name of a leftover before it makes one. Once the job has completed, or been cancelled,
// restarted, deleted or trimmed, Redis lends the name to one worker after another until one has removed it.
package leftover

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/checkpoint"
)

// SegmentRoot starts the name of every segment.
const SegmentRoot = ".baton/"

const (
	segmentsSort = "segments"
	maxBuckets   = 1000
)

// Segments returns the name of the leftover that is all the objects under a prefix.
func Segments(bucket checkpoint.Bucket, prefix string) string {
	return segmentsSort + " " + prefix + " " + bucket.URL()
}

// StoreOf returns the URL of the store that a leftover is in.
func StoreOf(name string) string {
	_, address, _ := strings.Cut(name, " ")
	_, url, _ := strings.Cut(address, " ")
	return url
}

// A Sweeper removes leftovers for one worker. The zero value is ready, and it is safe for concurrent use.
type Sweeper struct {
	mu      sync.Mutex
	buckets map[string]checkpoint.Bucket // by URL
}

// Remember notes a bucket that a job has exported to. Sweeping through it needs no second set of
// credentials, and works for a Bucket that checkpoint.Open does not know.
func (s *Sweeper) Remember(bucket checkpoint.Bucket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.buckets == nil || len(s.buckets) >= maxBuckets {
		s.buckets = map[string]checkpoint.Bucket{}
	}
	s.buckets[bucket.URL()] = bucket
}

// Sweep removes the leftover of a name. To do so twice is harmless.
func (s *Sweeper) Sweep(ctx context.Context, name string) error {
	sort, address, _ := strings.Cut(name, " ")
	if sort != segmentsSort {
		return fmt.Errorf("this program cannot remove leftovers of sort %q", sort)
	}
	prefix, _, _ := strings.Cut(address, " ")
	if !strings.HasPrefix(prefix, SegmentRoot) || prefix == SegmentRoot {
		return fmt.Errorf("%q is not the prefix of an export's segments", prefix)
	}
	bucket, err := s.open(ctx, StoreOf(name))
	if err != nil {
		return err
	}
	return Clear(ctx, bucket, prefix)
}

func (s *Sweeper) open(ctx context.Context, url string) (checkpoint.Bucket, error) {
	s.mu.Lock()
	bucket := s.buckets[url]
	s.mu.Unlock()
	if bucket != nil {
		return bucket, nil
	}
	return checkpoint.Open(ctx, url)
}

// Clear removes all that is under a prefix.
func Clear(ctx context.Context, bucket checkpoint.Bucket, prefix string) error {
	if clearer, ok := bucket.(checkpoint.Clearer); ok {
		return clearer.Clear(ctx, prefix)
	}
	var deletes errgroup.Group
	deletes.SetLimit(16)
	for obj, err := range bucket.List(ctx, prefix) {
		if err != nil {
			return errors.Join(err, deletes.Wait())
		}
		deletes.Go(func() error { return bucket.Delete(ctx, obj.Name) })
	}
	return deletes.Wait()
}
