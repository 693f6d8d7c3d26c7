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
	Runs []byte // see [PackPlain]
	Jobs script.Span
}

var pushScript = script.New[pushRequest, script.None](Lua, "push.lua")

// push stores plain jobs.
func (p *Partition) push(ctx context.Context, sequence script.Sequence, specs []*job.Spec) error {
	runs, jobs := PackPlain(specs, make(script.Span, 0, 2*len(specs)))
	_, err := pushScript.RunDurably(ctx, p.Partition, pushRequest{sequence, runs, jobs})
	return err
}

// runPattern is how Lua reads a line of [PackPlain], and the queue in its index.
const runPattern = "(%d+) (%S+) (%a+\t([^\t]+)[^\n]+)"

// PackPlain appends each plain job's ID and record. It returns a line "count priority index" for each run of them in one lane.
func PackPlain(specs []*job.Spec, jobs script.Span) (runs []byte, _ script.Span) {
	count := 0
	for i, spec := range specs {
		jobs = append(jobs, &spec.ID, &spec.Record)
		count++
		if lane := spec.Plain; i+1 == len(specs) || *specs[i+1].Plain != *lane {
			runs, count = appendRun(runs, count, lane), 0
		}
	}
	return runs, jobs
}

func appendRun(runs []byte, count int, lane *job.Lane) []byte {
	runs = slices.Grow(runs, 20+len(lane.Queue)+len(lane.Kind))
	runs = append(strconv.AppendInt(runs, int64(count), 10), ' ')
	runs = append(strconv.AppendInt(runs, int64(lane.Priority), 10), " "+job.Ready+"\t"...)
	return append(append(append(append(runs, lane.Queue...), '\t'), lane.Kind...), '\n')
}
