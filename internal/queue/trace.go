package queue

import (
	"context"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

type traceRequest struct{ ID string }

type traceReply struct {
	Arrived         bool            // it has a record by now
	Twin            script.Optional // the job that it was dropped for
	Completed       bool
	Admitted        bool       // it came from a SQL outbox lately
	AdmittedThrough job.Millis // that outbox has no more jobs made before this
}

var traceScript = script.New[traceRequest, traceReply](Lua, "trace.lua")

// Job reads one job whole. For the ID of a duplicate from a SQL outbox, it reads the twin. Of a job that is
// [Pending], or completed a moment ago and was not kept, it knows only the ID and the state.
func (s *Store) Job(ctx context.Context, id string) (Job, error) {
	p, err := s.PartitionOf(id)
	if err != nil {
		return Job{}, err
	}
	jobs, err := p.Jobs(ctx, []string{id}, true)
	if err != nil {
		return Job{}, err
	}
	if len(jobs) > 0 {
		return jobs[0], nil
	}
	trace, err := traceScript.Run(ctx, p.Partition, traceRequest{id})
	switch {
	case err != nil:
		return Job{}, err
	case trace.Arrived:
		return s.Job(ctx, id)
	case trace.Twin != "" && string(trace.Twin) != id:
		return s.Job(ctx, string(trace.Twin))
	case trace.Completed:
		return Job{Record: job.Record{ID: id, Meta: &job.Meta{State: job.Completed}}}, nil
	case job.IsOutboxID(id) && !trace.Admitted && job.CreatedAt(id).UnixMilli() > int64(trace.AdmittedThrough):
		return Job{Record: job.Record{ID: id, Meta: &job.Meta{State: job.Pending}}}, nil
	}
	return Job{}, notFound(id)
}
