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

	wake       chan struct{}    // closed when it has been sent, or must send
	stream     *script.Sequence // on which it must send, if it leads
	duplicates map[string]string
	err        error
}

// A second call goes beside the first, so that Redis works while replies travel, once it has enough callers
// to be worth its fixed cost.
const (
	maxCallsInFlight = 2
	secondCallShares = 16
)

// A sender lets concurrent enqueues share a call. It has no goroutine: a lone caller sends its own
// share at once, and on its way out makes the first of those who arrived meanwhile send for them all.
type sender struct {
	mu       sync.Mutex
	inFlight int
	idle     []*script.Sequence
	waiting  []*share
}

func (p *Partition) submit(ctx context.Context, r *share) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := p.sender.awaitTurn(ctx, r); err != nil {
		return err
	}
	if r.stream != nil {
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
	if s.inFlight == 0 {
		r.stream = s.takeStream()
		s.mu.Unlock()
		return nil
	}
	r.wake = make(chan struct{})
	s.waiting = append(s.waiting, r)
	s.appointLeader()
	s.mu.Unlock()

	select {
	case <-r.wake:
		return nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.stream != nil {
		s.handOver(r.stream)
	}
	s.waiting = slices.DeleteFunc(s.waiting, func(other *share) bool { return other == r })
	return ctx.Err()
}

// appointLeader makes the first of those who wait send for them all, if a call may go. It needs the lock.
func (s *sender) appointLeader() {
	if len(s.waiting) == 0 || s.inFlight == maxCallsInFlight || s.inFlight > 0 && len(s.waiting) < secondCallShares {
		return
	}
	next := s.waiting[0]
	s.waiting, next.stream = s.waiting[1:], s.takeStream()
	close(next.wake)
}

// takeStream needs the lock.
func (s *sender) takeStream() *script.Sequence {
	s.inFlight++
	if len(s.idle) == 0 {
		return new(script.NewSequence())
	}
	stream := s.idle[len(s.idle)-1]
	s.idle = s.idle[:len(s.idle)-1]
	return stream
}

// handOver ends a leader's turn. It needs the lock.
func (s *sender) handOver(stream *script.Sequence) {
	s.inFlight--
	s.idle = append(s.idle, stream)
	s.appointLeader()
}

func (p *Partition) lead(ctx context.Context, own *share) {
	s := &p.sender
	s.mu.Lock()
	batch, weight := append(make([]*share, 0, min(1+len(s.waiting), maxCallWeight)), own), own.weight
	for len(s.waiting) > 0 && weight+s.waiting[0].weight <= maxCallWeight {
		batch, weight = append(batch, s.waiting[0]), weight+s.waiting[0].weight
		s.waiting = s.waiting[1:]
	}
	s.mu.Unlock()
	if len(batch) > 1 {
		ctx = context.WithoutCancel(ctx) // the others have not given up
	}

	own.duplicates, own.err = p.sendBatch(ctx, own.stream.Take(), batch, weight)

	for _, r := range batch[1:] {
		r.duplicates, r.err = own.duplicates, own.err
		close(r.wake)
	}
	s.mu.Lock()
	s.handOver(own.stream)
	s.mu.Unlock()
}

// sendBatch returns, by ID, what stood in the way of the jobs that were not created.
func (p *Partition) sendBatch(ctx context.Context, sequence script.Sequence, batch []*share, weight int) (map[string]string, error) {
	specs, allPlain := make([]*job.Spec, 0, weight), true
	for _, r := range batch {
		for _, i := range r.chosen {
			specs = append(specs, &r.specs[i])
			allPlain = allPlain && r.specs[i].Plain != nil
		}
	}
	if allPlain {
		return nil, p.push(ctx, sequence, specs)
	}
	return p.create(ctx, sequence, specs)
}
