package store

import (
	"context"
	"time"
)

var (
	sweepScript     = link("sweep")
	leftoversScript = link("leftovers")
)

// Retention bounds the ended jobs that a fleet keeps. Each partition has an equal share.
type Retention struct {
	DeadAge        time.Duration
	DeadCount      int
	CompletedBytes int64
}

// Swept is what one slice of the chores removed.
type Swept struct {
	Dead      []Casualty
	Completed int64 // before their time, to stay under CompletedBytes
	More      bool
}

// Sweep does one slice of the partition's chores: expiry, trimming, removing finished jobs' keys,
// cascades, reviewing gates and repairs.
func (p *Partition) Sweep(ctx context.Context, keep Retention) (Swept, error) {
	share := func(total int64) int64 { return (total-1)/int64(len(p.store.Partitions)) + 1 }
	r, err := replyOf(p.run(ctx, sweepScript, int64(MillisIn(keep.DeadAge)), share(int64(keep.DeadCount)), share(keep.CompletedBytes)))
	if err != nil {
		return Swept{}, err
	}
	return Swept{casualties(r.list(1)), r.int(2), r.bool(0)}, nil
}

// Leftovers lends out some of the outside objects that ended jobs left behind. One that is not reported
// as Swept is lent out again after retry.
func (p *Partition) Leftovers(ctx context.Context, retry time.Duration) ([]string, error) {
	return p.run(ctx, leftoversScript, retry.Milliseconds()).StringSlice()
}

// Swept forgets a leftover.
func (p *Partition) Swept(ctx context.Context, leftover string) error {
	return p.store.Redis.ZRem(ctx, p.key("leftovers"), leftover).Err()
}
