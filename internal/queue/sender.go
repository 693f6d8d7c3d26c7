package queue

import (
	"context"
	"strings"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// One call holds Redis for a few milliseconds at most. A job that scripts must look inside weighs more.
const (
	maxCallWeight = 1000
	richJobWeight = 4
	bytesInWeight = 4096
)

func weightOf(s *job.Spec) int {
	if s.Plain != nil {
		return 1
	}
	return richJobWeight + len(s.Payload)/bytesInWeight
}

// A share is one caller's part of a call that enqueues.
type share struct {
	specs   []job.Spec
	results []Enqueued
	chosen  []int // the indexes of specs that go to this partition
	weight  int

	duplicates map[string]string // by ID, what stood in the way of the jobs that were not created
}

// newSender lets a second call go beside the first, so that Redis works while replies travel, once it has
// enough callers to be worth its fixed cost.
func (p *Partition) newSender() *script.Sharer[*share] {
	return &script.Sharer[*share]{Send: p.sendShares, MaxWeight: maxCallWeight, MaxCalls: 2, Crowd: 16}
}

func (p *Partition) submit(ctx context.Context, r *share) error {
	if err := p.sender.Submit(ctx, r, r.weight); err != nil {
		return err
	}
	for _, i := range r.chosen {
		r.results[i].ID = r.specs[i].ID
		if existing, ok := r.duplicates[r.specs[i].ID]; ok {
			twin, taken := strings.CutPrefix(existing, merged)
			r.results[i] = Enqueued{twin, !taken}
		}
	}
	return nil
}

func (p *Partition) sendShares(ctx context.Context, stream *script.Sequence, shares []*share) error {
	specs, allPlain := make([]*job.Spec, 0, len(shares)), true
	for _, r := range shares {
		for _, i := range r.chosen {
			specs = append(specs, &r.specs[i])
			allPlain = allPlain && r.specs[i].Plain != nil
		}
	}
	if allPlain {
		return p.push(ctx, stream.Take(), specs)
	}
	duplicates, err := p.create(ctx, stream.Take(), specs)
	for _, r := range shares {
		r.duplicates = duplicates
	}
	return err
}
