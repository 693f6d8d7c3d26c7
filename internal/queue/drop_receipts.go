package queue

import (
	"context"

	"github.com/baton/baton/internal/script"
)

type dropReceiptsRequest struct{ IDs []string }

var dropReceiptsScript = script.New[dropReceiptsRequest, script.None](Lua, "drop_receipts.lua")

// DropReceipts removes receipts, and moves the fence if there were any.
func (p *Partition) DropReceipts(ctx context.Context, ids []string) error {
	_, err := dropReceiptsScript.Run(ctx, p.Partition, dropReceiptsRequest{ids})
	return err
}
