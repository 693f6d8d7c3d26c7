package script

import (
	"context"
	"time"

	"github.com/baton/baton/internal/job"
)

// A Turn is a lease for something other than a worker, such as a monitor. A request embeds it.
type Turn struct {
	Key   string
	Token string // whose it is
}

type turnRequest struct {
	Turn
	Length job.Millis // zero to end it
}

type turnReply struct{ Held bool }

var turnScript = New[turnRequest, turnReply](Lua, "turn.lua")

// TakeTurn gives a turn to its token for a time, unless another has it.
func (p *Partition) TakeTurn(ctx context.Context, turn Turn, length time.Duration) (bool, error) {
	reply, err := turnScript.Run(ctx, p, turnRequest{turn, job.MillisIn(length)})
	return reply.Held, err
}

// EndTurn lets another take a turn at once, if the token still has it.
func (p *Partition) EndTurn(ctx context.Context, turn Turn) error {
	_, err := p.TakeTurn(ctx, turn, 0)
	return err
}
