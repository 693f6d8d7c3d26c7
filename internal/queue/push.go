package queue

import (
	"context"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

type pushRequest struct {
	script.Sequence
	Runs []pushedRun
}

// A pushedRun is consecutive jobs of one lane.
type pushedRun struct {
	Queue    string
	Index    string
	Priority int
	Jobs     script.Span // each one's ID and record
}

var pushScript = script.New[pushRequest, script.None](Lua, "push.lua")

// push stores plain jobs.
func (p *Partition) push(ctx context.Context, sequence script.Sequence, specs []*job.Spec) error {
	request := pushRequest{Sequence: sequence}
	for len(specs) > 0 {
		lane, n := *specs[0].Plain, 1
		for n < len(specs) && *specs[n].Plain == lane {
			n++
		}
		run := pushedRun{lane.Queue, string(job.Ready) + "\t" + lane.Queue + "\t" + lane.Kind, lane.Priority, make(script.Span, 0, 2*n)}
		for _, spec := range specs[:n] {
			run.Jobs = append(run.Jobs, &spec.ID, &spec.Record)
		}
		request.Runs, specs = append(request.Runs, run), specs[n:]
	}
	_, err := pushScript.RunDurably(ctx, p.Partition, request)
	return err
}
