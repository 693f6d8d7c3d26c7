package api

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/worker"
)

// A result is what became of one job.
type result struct {
	ID      string  `json:"id,omitzero"`
	Outcome outcome `json:"outcome"`
}

type outcome string

const (
	enqueued    outcome = "enqueued"
	duplicate   outcome = "duplicate" // the ID is that of the job that exists
	notEnqueued outcome = "not_enqueued"
	unknown     outcome = "unknown" // it was sent to Redis, and no answer came
)

func unsent(n int) []result { return slices.Repeat([]result{{Outcome: notEnqueued}}, n) }

// maxSent bounds the jobs of one call, and so those of a partition whose outcome can be unknown.
const maxSent = 250

// store enqueues jobs, in order within each partition. A partition that fails is sent no more.
func (s *server) store(ctx context.Context, specs []job.Spec) ([]result, error) {
	store := bridge.Store(s.client)
	shares := map[string][]int{} // the indexes of the jobs, by partition
	for i := range specs {
		store.Place(&specs[i])
		partition := job.PartitionDigits(specs[i].ID)
		shares[partition] = append(shares[partition], i)
	}
	results := unsent(len(specs))
	var group errgroup.Group
	for _, share := range shares {
		group.Go(func() (err error) {
			for len(share) > 0 && err == nil {
				n := sentTogether(store, specs, share)
				err = s.send(ctx, specs, share[:n], results)
				share = share[n:]
			}
			return err
		})
	}
	return results, group.Wait()
}

// sentTogether returns how many of a share's first jobs can go in one call.
func sentTogether(store *queue.Store, specs []job.Spec, share []int) int {
	share = share[:min(len(share), maxSent)]
	alone := slices.IndexFunc(share, func(i int) bool { return store.MustGoAlone(specs[i]) })
	if alone < 0 {
		return len(share)
	}
	return max(alone, 1)
}

// send makes one call, for the jobs of some indexes, and notes their results.
func (s *server) send(ctx context.Context, specs []job.Spec, indexes []int, results []result) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	sent := make([]job.Spec, len(indexes))
	for n, i := range indexes {
		sent[n] = specs[i]
	}
	answers, err := bridge.Enqueue(ctx, s.client, sent)
	for n, i := range indexes {
		switch {
		case n < len(answers) && answers[n].Duplicate:
			results[i] = result{answers[n].ID, duplicate}
		case n < len(answers) && answers[n].ID != "":
			results[i] = result{answers[n].ID, enqueued}
		case !errors.Is(err, worker.ErrFull):
			results[i].Outcome = unknown
		}
	}
	return err
}
