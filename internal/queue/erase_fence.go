package queue

import (
	"context"

	"github.com/baton/baton/internal/script"
)

var moveFenceScript = script.New[script.None, script.None](Lua, "erase_fence.lua")

// MoveReceiptFence keeps a relay from creating jobs that it has read from a SQL outbox, and that were then withdrawn.
func (p *Partition) MoveReceiptFence(ctx context.Context) error {
	_, err := moveFenceScript.Run(ctx, p.Partition, script.None{})
	return err
}
