package queue

import (
	"context"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

type leftoversRequest struct{ Retry job.Millis }

type leftoversReply struct{ Due []string }

var leftoversScript = script.New[leftoversRequest, leftoversReply](Lua, "leftovers.lua")

// Leftovers lends out some of the outside objects that ended jobs left behind. One that is not reported
// as Swept is lent out again after retry.
func (p *Partition) Leftovers(ctx context.Context, retry time.Duration) ([]string, error) {
	reply, err := leftoversScript.Run(ctx, p.Partition, leftoversRequest{job.MillisIn(retry)})
	return reply.Due, err
}

// Swept forgets a leftover.
func (p *Partition) Swept(ctx context.Context, leftover string) error {
	return p.Redis.ZRem(ctx, p.Key("leftovers"), leftover).Err()
}
