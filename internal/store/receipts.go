package store

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
)

// Receipts let jobs that wait outside Redis be offered any number of times and created once. The steps
// are with sqlstore's Relay.

var (
	admitScript        = link("admit")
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

// Admit enqueues those of the jobs that have no receipt, and gives them one. If the fence has moved it
// does nothing, and reports false.
func (p *Partition) Admit(ctx context.Context, fence int64, specs []Spec) (bool, error) {
	args := []any{fence}
	for _, spec := range specs {
		args = append(args, spec.ID, spec.Meta, spec.Payload)
	}
	return p.run(ctx, admitScript, args...).Bool()
}

// DropReceipts removes receipts, and moves the fence if there were any.
func (p *Partition) DropReceipts(ctx context.Context, ids []string) error {
	return p.run(ctx, dropReceiptsScript, appendAll(nil, ids)...).Err()
}
