package store

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// Receipts let jobs that wait outside Redis be offered any number of times and created once. The steps
// are with sqlstore's Relay.

var (
	admitScript        = link("admit")
	admittedScript     = link("admitted")
	dropReceiptsScript = link("drop_receipts")
)

// ReceiptFence returns a number that changes whenever receipts are dropped.
func (p *Partition) ReceiptFence(ctx context.Context) (int64, error) {
	fence, err := p.store.Redis.HGet(ctx, p.key("meta"), "receipt_fence").Int64()
	if errors.Is(err, redis.Nil) {
		return 0, nil
	}
	return fence, err
}

// Admit enqueues those of the jobs that have no receipt, and gives them one. It reports false if
// some have none, as when the fence has moved.
func (p *Partition) Admit(ctx context.Context, fence int64, specs []Spec) (bool, error) {
	args := []any{fence}
	for _, spec := range specs {
		meta, err := p.pinned(ctx, spec.ID, spec.Meta, false)
		if err != nil {
			return false, err
		}
		args = append(args, spec.ID, CreatedAt(spec.ID).UnixMilli(), meta, spec.Payload)
	}
	return p.run(ctx, admitScript, args...).Bool()
}

// longestTransaction is how long a job's ID is pending while its outbox is empty.
const longestTransaction = 5 * time.Minute

// OutboxIsEmpty notes that every job which was committed to the outbox by now has been admitted.
func (s *Store) OutboxIsEmpty(ctx context.Context) (err error) {
	for _, p := range s.Partitions {
		err = errors.Join(err, p.run(ctx, admittedScript, longestTransaction.Milliseconds()).Err())
	}
	return err
}

// DropReceipts removes receipts, and moves the fence if there were any.
func (p *Partition) DropReceipts(ctx context.Context, ids []string) error {
	return p.run(ctx, dropReceiptsScript, appendAll(nil, ids)...).Err()
}
