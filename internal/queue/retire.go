package queue

import (
	"context"

	"github.com/baton/baton/internal/script"
)

type retireRequest struct {
	Worker      string
	GiveUpLease bool
}

var retireScript = script.New[retireRequest, script.None](Lua, "retire.lua")

// Retire removes a worker. Unless it gives up its lease, its jobs stay held until that lapses.
func (p *Partition) Retire(ctx context.Context, worker string, giveUpLease bool) error {
	_, err := retireScript.Run(ctx, p.Partition, retireRequest{worker, giveUpLease})
	return err
}
