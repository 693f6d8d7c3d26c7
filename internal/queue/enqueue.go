package queue

import (
	"context"
	"slices"
	"strings"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// Enqueued is what became of a Spec.
type Enqueued struct {
	ID        string
	Duplicate bool // ID is then the job that stood in the way
}

// Enqueue stores jobs, in order within each partition. After an error, an empty ID marks each job that
// may not have been stored.
func (s *Store) Enqueue(ctx context.Context, specs []job.Spec) ([]Enqueued, error) {
	results := make([]Enqueued, len(specs))
	open := make([]*share, len(s.Partitions))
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
			open[p.Index] = &share{specs: specs, results: results}
		}
		r := open[p.Index]
		r.chosen = append(r.chosen, i)
		r.weight += weightOf(&specs[i])
		if r.weight >= maxCallWeight {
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

// A newJob is a job for a script to create.
type newJob struct{ ID, Meta, Payload string }

type enqueueRequest struct {
	script.Sequence
	Jobs []newJob
}

type enqueueReply struct {
	// Refused has two words for each job that was not created: its ID, and that of the job in its way or [again].
	// It is one text because the script remembers it for a repeat.
	Refused string
}

// again stands for the job in the way of one that has lost its pin.
const again = "again"

// merged goes before the ID of a twin that has taken a debounced job's arguments.
const merged = "+"

var enqueueScript = script.New[enqueueRequest, enqueueReply](Lua, "enqueue.lua")

func (p *Partition) create(ctx context.Context, sequence script.Sequence, specs []*job.Spec) (map[string]string, error) {
	request := enqueueRequest{sequence, make([]newJob, len(specs))}
	for i, spec := range specs {
		request.Jobs[i] = newJob{spec.ID, spec.Meta, spec.Payload}
	}
	reply, err := enqueueScript.RunDurably(ctx, p.Partition, request)
	if reply.Refused == "" {
		return nil, err
	}
	refused := make(map[string]string)
	for pair := range slices.Chunk(strings.Fields(reply.Refused), 2) {
		refused[pair[0]] = pair[1]
	}
	return refused, nil
}
