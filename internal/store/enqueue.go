package store

import (
	"context"
	"slices"
	"strings"
	"sync"
)

var (
	pushScript    = link("push")
	enqueueScript = link("enqueue")
)

// One call holds Redis for a few milliseconds at most. A job that scripts must look inside weighs more.
const (
	maxCallWeight = 1000
	richJobWeight = 4
	bytesInWeight = 4096
)

func (s *Spec) weight() int {
	if s.plain != nil {
		return 1
	}
	return richJobWeight + len(s.Payload)/bytesInWeight
}

// Enqueued is what became of a Spec.
type Enqueued struct {
	ID        string
	Duplicate bool // ID is then the job that stood in the way
}

// Enqueue stores jobs, in order within each partition. After an error, an empty ID marks each job that
// may not have been stored.
func (s *Store) Enqueue(ctx context.Context, specs []Spec) ([]Enqueued, error) {
	results := make([]Enqueued, len(specs))
	open := make([]*request, len(s.Partitions))
	for i := range specs {
		s.Place(&specs[i])
		p, err := s.PartitionOf(specs[i].ID)
		if err != nil {
			return results, err
		}
		if len(specs) == 1 && s.needsPin(specs[0].Meta) { // an idempotency key names one job
			return p.enqueuePinned(ctx, specs[0])
		}
		if open[p.Index] == nil {
			open[p.Index] = &request{specs: specs, results: results}
		}
		r := open[p.Index]
		r.chosen = append(r.chosen, i)
		if r.weight += specs[i].weight(); r.weight >= maxCallWeight {
			open[p.Index] = nil
			if err := p.submit(ctx, r); err != nil {
				return results, err
			}
		}
	}
	for i, r := range open {
		if r != nil {
			if err := s.Partitions[i].submit(ctx, r); err != nil {
				return results, err
			}
		}
	}
	return results, nil
}

// A request is one caller's share of a call.
type request struct {
	specs   []Spec
	results []Enqueued
	chosen  []int // the indexes of specs that go to this partition
	weight  int

	wake       chan struct{} // closed when it has been sent, or must send
	leads      bool
	duplicates map[string]string
	err        error
}

// A sender lets concurrent enqueues share a call. It has no goroutine: a lone caller sends its own
// request at once, and on its way out makes the first of those who arrived meanwhile send for them all.
type sender struct {
	mu      sync.Mutex
	busy    bool
	waiting []*request

	stream string // these two belong to whoever leads
	seq    int64
}

func (p *Partition) submit(ctx context.Context, r *request) error {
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
			r.results[i] = Enqueued{existing, true}
		}
	}
	return nil
}

func (s *sender) awaitTurn(ctx context.Context, r *request) error {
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
	s.waiting = slices.DeleteFunc(s.waiting, func(other *request) bool { return other == r })
	return ctx.Err()
}

// handOver needs the lock.
func (s *sender) handOver() {
	if s.busy = len(s.waiting) > 0; s.busy {
		next := s.waiting[0]
		s.waiting, next.leads = s.waiting[1:], true
		close(next.wake)
	}
}

func (p *Partition) lead(ctx context.Context, own *request) {
	s := &p.sender
	batch, weight := []*request{own}, own.weight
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

func (p *Partition) sendBatch(ctx context.Context, batch []*request, weight int) (map[string]string, error) {
	s := &p.sender
	if s.stream == "" {
		s.stream = NewStreamID()
	}
	s.seq++
	specs := make([]*Spec, 0, weight)
	for _, r := range batch {
		for _, i := range r.chosen {
			specs = append(specs, &r.specs[i])
		}
	}
	script, args := pushScript, append(make([]any, 0, 6+2*weight), s.stream, s.seq)
	if len(specs) == weight {
		args = appendPlain(args, specs)
	} else {
		script = enqueueScript
		for _, spec := range specs {
			args = append(args, &spec.ID, &spec.Meta, &spec.Payload)
		}
	}
	answer, err := p.runDurably(ctx, script, args...).Text()
	if answer == "" {
		return nil, err
	}
	duplicates := make(map[string]string)
	for pair := range slices.Chunk(strings.Fields(answer), 2) {
		duplicates[pair[0]] = pair[1]
	}
	return duplicates, nil
}

func appendPlain(args []any, specs []*Spec) []any {
	for len(specs) > 0 {
		lane := *specs[0].plain
		n := 1
		for n < len(specs) && *specs[n].plain == lane {
			n++
		}
		args = append(args, lane.Queue, readyIndex(lane.Queue, lane.Kind), lane.Priority, n)
		for _, spec := range specs[:n] {
			args = append(args, &spec.ID, &spec.record)
		}
		specs = specs[n:]
	}
	return args
}

func readyIndex(queue, kind string) string { return "ready\t" + queue + "\t" + kind }
