package queue

import (
	"context"

	"github.com/baton/baton/internal/script"
)

// An entry is one follow-up in an outbox.
type entry struct {
	Position string
	Message  string // as JSON
	Payload  string
}

type readOutboxRequest struct{ Partition, After string }

type readOutboxReply struct{ Entries []entry }

var readOutboxScript = script.New[readOutboxRequest, readOutboxReply](Lua, "read_outbox.lua")

func (p *Partition) readOutbox(ctx context.Context, partition, after string) ([]entry, error) {
	reply, err := readOutboxScript.Run(ctx, p.Partition, readOutboxRequest{partition, after})
	return reply.Entries, err
}
