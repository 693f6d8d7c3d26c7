package stats

import (
	"context"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

type addTalliesRequest struct {
	script.Sequence
	Periods []periodLength
	Tallies []fieldTally
}

type periodLength struct {
	Step     script.Digits // in milliseconds
	Lifetime job.Millis
}

type fieldTally struct {
	Field string
	Cells []byte
}

var addTalliesScript = script.New[addTalliesRequest, script.None](Lua, "add_tallies.lua")

// addTallies also adds the sums of each queue and of the fleet, which spare a chart from reading every lane.
func (r *Recorder) addTallies(lanes map[job.LaneName]*Tally) call {
	sums := map[job.LaneName]*Tally{}
	for lane, t := range lanes {
		for _, name := range []job.LaneName{lane, {Queue: lane.Queue}, {}} {
			entry(sums, name).Add(t)
		}
	}
	request := addTalliesRequest{Sequence: r.sequence.Take()}
	for _, r := range resolutions {
		request.Periods = append(request.Periods, periodLength{script.Digits(r.step.Milliseconds()), job.MillisIn(r.keep + r.step)})
	}
	for name, t := range sums {
		request.Tallies = append(request.Tallies, fieldTally{fieldOf(name), t.encode()})
	}
	return func(ctx context.Context) (script.None, error) { return addTalliesScript.Run(ctx, r.home, request) }
}
