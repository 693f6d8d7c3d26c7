package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/leftover"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/worker"
)

// lasting are the keys that need no job. An outbox keeps what it delivered for five minutes, and
// the sweep removes the keys of the second line some time after their last use.
var lasting = []string{
	"meta", "kinds", "queues", "leases", "workers", "inbox", "outbox", "outboxes", "stats",
	"stream", "streams", "expiries", "completions", "doomed", "starts", "lasting", "pins", "void", "erased", "deleted",
}

func (r *round) auditLeftovers(ctx context.Context, h *history, jobs []queue.Job, result *report) error {
	for _, job := range jobs {
		err := r.client.Delete(ctx, job.ID)
		if err != nil && !errors.Is(err, worker.ErrNotFound) { // a deletion takes descendants and finalisers too
			return err
		}
	}
	// A sweep that failed is tried again after five minutes, which this skips.
	s := bridge.Store(r.client)
	var keys []string
	var err error
	within(r.patience, func() bool {
		s.Advance(10 * time.Minute)
		for _, p := range s.Partitions {
			due, _ := p.Leftovers(ctx, 0) // what fails here shows as a key that is left
			for _, name := range due {
				if new(leftover.Sweeper).Sweep(ctx, name) == nil {
					_ = p.Swept(ctx, name)
				}
			}
		}
		keys, err = r.ownerlessKeys()
		return err == nil && len(keys) == 0
	})
	for _, key := range keys {
		result.violate(bounded, "the key %q outlasts every job", key)
	}
	return errors.Join(err, r.auditSegments(ctx, h, jobs, result))
}

func (r *round) ownerlessKeys() (left []string, err error) {
	for _, node := range r.servers.primaries {
		keys, err := node.Call("KEYS", "*").StringSlice()
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			_, name, _ := strings.Cut(key, "}:")
			sort, _, _ := strings.Cut(name, ":")
			if !slices.Contains(lasting, sort) && node.Call("PTTL", key).Val() == int64(-1) {
				left = append(left, key)
			}
		}
	}
	return left, nil
}

// auditSegments excuses only the segments of an export that a failover made Redis forget.
func (r *round) auditSegments(ctx context.Context, h *history, jobs []queue.Job, result *report) error {
	for object, err := range bucketIn(r.dir).List(ctx, ".baton/") {
		if err != nil {
			return err
		}
		if slices.ContainsFunc(h.byKind[exportJob.Name()], func(job *trace) bool {
			return !slices.ContainsFunc(jobs, func(kept queue.Job) bool { return kept.ID == job.id }) && strings.HasPrefix(object.Name, segmentsOf(job.id))
		}) {
			result.checked["segments left, excused by a failover"]++
		} else {
			result.violate(bounded, "the segment %s outlasts its job", object.Name)
		}
	}
	return nil
}

// segmentsOf repeats how an export names the folder of its segments.
func segmentsOf(id string) string {
	sum := sha256.Sum256([]byte(id + "\t0\tunits\t"))
	return fmt.Sprintf(".baton/%x/", sum[:16])
}
