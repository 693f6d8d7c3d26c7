package queue

import (
	"context"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// Retention bounds the ended jobs that a fleet keeps. Each partition has an equal share.
type Retention struct {
	DeadAge        time.Duration
	DeadCount      int
	CompletedBytes int64
}

type sweepRequest struct {
	DeadAge                   job.Millis
	DeadCount, CompletedBytes int64
}

// Swept is what one slice of the sweep removed.
type Swept struct {
	Completed int64 // before their time, to stay under CompletedBytes
	More      bool
	Dead      []Casualty
}

var sweepScript = script.New[sweepRequest, Swept](Lua, "sweep.lua")

// Sweep does one slice of the partition's upkeep: expiry, trimming, removing finished jobs' keys,
// cascades, reviewing gates and repairs.
func (p *Partition) Sweep(ctx context.Context, keep Retention) (Swept, error) {
	share := func(total int64) int64 { return (total-1)/int64(len(p.store.Partitions)) + 1 }
	swept, err := sweepScript.Run(ctx, p.Partition, sweepRequest{job.MillisIn(keep.DeadAge), share(int64(keep.DeadCount)), share(keep.CompletedBytes)})
	swept.Dead = withoutVersions(swept.Dead)
	return swept, err
}
