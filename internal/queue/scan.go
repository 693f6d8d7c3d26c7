package queue

import (
	"context"
	"math"
	"slices"

	"github.com/baton/baton/internal/job"
)

// scanBatch is about how many jobs a scan holds at once.
const scanBatch = 1000

// Scan calls visit with the IDs of a list, a batch at a time and in no order. Unlike paging, it costs no
// more when the jobs are spread over many lanes. A job that moves meanwhile may come twice.
func (s *Store) Scan(ctx context.Context, l List, visit func(ids []string) error) error {
	if l.Tag == "" && l.State == job.Running {
		running, err := s.runningPage(ctx, Position{}, math.MaxInt)
		if err != nil {
			return err
		}
		return visitAll(running, visit)
	}
	for _, p := range s.Partitions {
		if err := p.scan(ctx, l, visit); err != nil {
			return err
		}
	}
	return nil
}

func (p *Partition) scan(ctx context.Context, l List, visit func(ids []string) error) error {
	sources, err := p.sources(ctx, l, Position{})
	if err != nil {
		return err
	}
	for open := range slices.Chunk(sources, 100) {
		for len(open) > 0 {
			positions, err := p.readOn(ctx, open, l.backwards(), scanBatch/len(open))
			if err != nil {
				return err
			}
			if err := visitAll(positions, visit); err != nil {
				return err
			}
			open = slices.DeleteFunc(open, func(x *source) bool { return x.ended })
		}
	}
	return nil
}

func visitAll(positions []Position, visit func(ids []string) error) error {
	for batch := range slices.Chunk(positions, scanBatch) {
		if err := visit(IDsAt(batch)); err != nil {
			return err
		}
	}
	return nil
}

// IDsAt returns the IDs of the jobs at some positions.
func IDsAt(positions []Position) []string {
	ids := make([]string, len(positions))
	for i, position := range positions {
		ids[i] = position.ID
	}
	return ids
}
