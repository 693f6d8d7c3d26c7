package queue

import (
	"context"
	"slices"

	"github.com/baton/baton/internal/job"
)

// scanBatch is about how many jobs a scan holds at once.
const scanBatch = 1000

// Scan calls visit with the IDs of a list, a batch at a time and in no order. Unlike paging, it costs no
// more when the jobs are spread over many lanes. A job that moves meanwhile may come twice. The running
// jobs include the standbys, since an action on all of them must not miss one that is about to start.
func (s *Store) Scan(ctx context.Context, l List, visit func(ids []string) error) error {
	if l.Tag == "" && l.State == job.Running {
		claims, err := gather(ctx, s, func(p *Partition) ([]job.Held, error) { return p.Claims(ctx) })
		if err != nil {
			return err
		}
		return visitAll(idsOf(claims), visit)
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
			if err := visitAll(IDsAt(positions), visit); err != nil {
				return err
			}
			open = slices.DeleteFunc(open, func(x *source) bool { return x.ended })
		}
	}
	return nil
}

func visitAll(ids []string, visit func(ids []string) error) error {
	for batch := range slices.Chunk(ids, scanBatch) {
		if err := visit(batch); err != nil {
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
