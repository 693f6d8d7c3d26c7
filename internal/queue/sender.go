package queue

import (
	"context"
	"slices"
	"strings"
	"sync"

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

// A share is one caller's part of a call.
type share struct {
	specs   []job.Spec
	results []Enqueued
	chosen  []int // the indexes of specs that go to this partition
	weight  int

	wake       chan struct{} // closed when it has been sent, or must send
	leads      bool
	duplicates map[string]string
	err        error
}

// A sender lets concurrent enqueues share a call. It has no goroutine: a lone caller sends its own
// share at once, and on its way out makes the first of those who arrived meanwhile send for them all.
type sender struct {
	mu      sync.Mutex
	busy    bool
	waiting []*share

	sequence script.Sequence // belongs to whoever leads
}

func (p *Partition) submit(ctx context.Context, r *share) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := p.sender.awaitTurn(ctx, r); err != nil {
		return err
	}
	if r.leads {
		p.lead(ctx, r)
	}
	if r.err != nil {
		return r.err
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

func (s *sender) awaitTurn(ctx context.Context, r *share) error {
	s.mu.Lock()
	if !s.busy {
		s.busy, r.leads = true, true
		s.mu.Unlock()
		return nil
	}
	r.wake = make(chan struct{})
	s.waiting = append(s.waiting, r)
	s.mu.Unlock()

	select {
	case <-r.wake:
		return nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.leads {
		s.handOver()
	}
	s.waiting = slices.DeleteFunc(s.waiting, func(other *share) bool { return other == r })
	return ctx.Err()
}

// handOver needs the lock.
func (s *sender) handOver() {
	s.busy = len(s.waiting) > 0
	if s.busy {
		next := s.waiting[0]
		s.waiting, next.leads = s.waiting[1:], true
		close(next.wake)
	}
}

func (p *Partition) lead(ctx context.Context, own *share) {
	s := &p.sender
	batch, weight := []*share{own}, own.weight
	s.mu.Lock()
	for len(s.waiting) > 0 && weight+s.waiting[0].weight <= maxCallWeight {
		batch, weight = append(batch, s.waiting[0]), weight+s.waiting[0].weight
		s.waiting = s.waiting[1:]
	}
	s.mu.Unlock()
	if len(batch) > 1 {
		ctx = context.WithoutCancel(ctx) // the others have not given up
	}

	own.duplicates, own.err = p.sendBatch(ctx, batch, weight)

	for _, r := range batch[1:] {
		r.duplicates, r.err = own.duplicates, own.err
		close(r.wake)
	}
	s.mu.Lock()
	s.handOver()
	s.mu.Unlock()
}

// sendBatch returns, by ID, what stood in the way of the jobs that were not created.
func (p *Partition) sendBatch(ctx context.Context, batch []*share, weight int) (map[string]string, error) {
	if p.sender.sequence.Stream == "" {
		p.sender.sequence = script.NewSequence()
	}
	specs, allPlain := make([]*job.Spec, 0, weight), true
	for _, r := range batch {
		for _, i := range r.chosen {
			specs = append(specs, &r.specs[i])
			allPlain = allPlain && r.specs[i].Plain != nil
		}
	}
	if allPlain {
		return nil, p.push(ctx, p.sender.sequence.Take(), specs)
	}
	return p.create(ctx, p.sender.sequence.Take(), specs)
}
