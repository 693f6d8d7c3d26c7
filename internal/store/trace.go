package store

import (
	"context"
	"errors"
)

var traceScript = link("trace")

// Job reads one job whole. For the ID of a duplicate from a SQL outbox, it reads the twin. Of a job that is
// [Pending], or completed a moment ago and was not kept, it knows only the ID and the state.
func (s *Store) Job(ctx context.Context, id string) (Job, error) {
	p, err := s.PartitionOf(id)
	if err != nil {
		return Job{}, err
	}
	job, err := p.storedJob(ctx, id)
	if !errors.Is(err, ErrNotFound) {
		return job, err
	}
	r, err := replyOf(p.run(ctx, traceScript, id))
	if err != nil {
		return Job{}, err
	}
	arrived, twin, completed, admitted, admittedThrough := r.bool(0), r.text(1), r.bool(2), r.bool(3), r.int(4)
	switch {
	case arrived:
		return s.Job(ctx, id)
	case twin != "" && twin != id:
		return s.Job(ctx, twin)
	case completed:
		return Job{Record: Record{ID: id, Meta: &Meta{State: Completed}}}, nil
	case isFromOutbox(id) && !admitted && CreatedAt(id).UnixMilli() > admittedThrough:
		return Job{Record: Record{ID: id, Meta: &Meta{State: Pending}}}, nil
	}
	return Job{}, notFound(id)
}

func (p *Partition) storedJob(ctx context.Context, id string) (Job, error) {
	jobs, err := p.Jobs(ctx, []string{id}, true)
	if err != nil {
		return Job{}, err
	}
	if len(jobs) == 0 {
		return Job{}, notFound(id)
	}
	return jobs[0], nil
}
