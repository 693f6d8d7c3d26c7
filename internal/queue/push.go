package queue

import (
	"context"
	"slices"
	"strconv"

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
			request.Runs = appendRun(request.Runs, count, lane)
			count = 0
		}
	}
	_, err := pushScript.RunDurably(ctx, p.Partition, request)
	return err
}

func appendRun(runs []byte, count int, lane *job.Lane) []byte {
	runs = slices.Grow(runs, 20+len(lane.Queue)+len(lane.Kind))
	runs = append(strconv.AppendInt(runs, int64(count), 10), ' ')
	runs = append(strconv.AppendInt(runs, int64(lane.Priority), 10), " "+job.Ready+"\t"...)
	return append(append(append(append(runs, lane.Queue...), '\t'), lane.Kind...), '\n')
}
