package queue

import (
	"context"
	"fmt"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

type pushRequest struct {
	script.Sequence
	Runs []byte      // a line "count priority index" for each run of jobs in one lane
	Jobs script.Span // each one's ID and record
}

var pushScript = script.New[pushRequest, script.None](Lua, "push.lua")

// push stores plain jobs.
func (p *Partition) push(ctx context.Context, sequence script.Sequence, specs []*job.Spec) error {
	request, count := pushRequest{Sequence: sequence, Jobs: make(script.Span, 0, 2*len(specs))}, 0
	for i, spec := range specs {
		request.Jobs = append(request.Jobs, &spec.ID, &spec.Record)
		count++
		if lane := spec.Plain; i+1 == len(specs) || *specs[i+1].Plain != *lane {
			request.Runs = fmt.Appendf(request.Runs, "%d %d %s\t%s\t%s\n", count, lane.Priority, job.Ready, lane.Queue, lane.Kind)
			count = 0
		}
	}
	_, err := pushScript.RunDurably(ctx, p.Partition, request)
	return err
}
