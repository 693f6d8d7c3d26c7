package queue

import (
	"context"
	"slices"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// A Casualty is a job that was taken from a dead worker, or trimmed from the dead set.
type Casualty struct {
	ID, Queue, Kind string
	Detail          string // after Recover, how its run ended; after Sweep, its last error
}

func withoutVersions(casualties []Casualty) []Casualty {
	for i := range casualties {
		casualties[i].Kind, _ = job.SplitKind(casualties[i].Kind)
	}
	return casualties
}

type recoverRequest struct{ Orphans []job.Held }

type recoverReply struct {
	Seen      int // how many of the orphans it got to
	Recovered []Casualty
}

var recoverScript = script.New[recoverRequest, recoverReply](Lua, "recover.lua")

// Recover takes back the jobs of workers that have no lease. It starts from the claims rather than the
// leases, so it also finds those whose lease record has gone missing.
func (p *Partition) Recover(ctx context.Context) ([]Casualty, error) {
	claims, err := p.Claims(ctx)
	if err != nil || len(claims) == 0 {
		return nil, err
	}
	workers, err := p.Redis.ZRange(ctx, p.Key("leases"), 0, -1).Result()
	if err != nil {
		return nil, err
	}
	slices.Sort(workers)
	orphans := slices.DeleteFunc(claims, func(held job.Held) bool {
		_, alive := slices.BinarySearch(workers, job.WorkerOf(held.Claim))
		return alive
	})
	var recovered []Casualty
	for len(orphans) > 0 {
		reply, err := recoverScript.Run(ctx, p.Partition, recoverRequest{orphans[:min(len(orphans), maxOutcomes)]})
		if err != nil {
			return recovered, err
		}
		orphans, recovered = orphans[reply.Seen:], append(recovered, withoutVersions(reply.Recovered)...)
	}
	return recovered, nil
}
