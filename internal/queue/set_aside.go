package queue

import (
	"context"

	"github.com/baton/baton/internal/script"
)

// A damagedJob is one whose record a reader could not decode, with the record as it was read.
type damagedJob struct{ ID, Record string }

type setAsideRequest struct{ Jobs []damagedJob }

var setAsideScript = script.New[setAsideRequest, script.None](Lua, "set_aside.lua")

func (p *Partition) setAside(ctx context.Context, jobs []damagedJob) error {
	_, err := setAsideScript.Run(ctx, p.Partition, setAsideRequest{jobs})
	return err
}
