package queue

import (
	"context"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// redeliveryWindow is how long a message outlives its delivery to another partition. A failover there
// rolls back that partition's position along with the message's effect, and it is delivered again.
const redeliveryWindow = 5 * time.Minute

type trimOutboxRequest struct {
	Partition string
	Delivered string // the position
	Keep      job.Millis
}

type trimOutboxReply struct{ More bool }

var trimOutboxScript = script.New[trimOutboxRequest, trimOutboxReply](Lua, "trim_outbox.lua")

func (p *Partition) trimOutbox(ctx context.Context, partition, delivered string, mayRedeliver bool) (more bool, _ error) {
	request := trimOutboxRequest{Partition: partition, Delivered: delivered}
	if mayRedeliver {
		request.Keep = job.MillisIn(redeliveryWindow)
	}
	reply, err := trimOutboxScript.Run(ctx, p.Partition, request)
	return reply.More, err
}
