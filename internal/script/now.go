package script

import (
	"context"
	"time"

	"github.com/baton/baton/internal/job"
)

type nowReply struct{ Now job.Millis }

var nowScript = New[None, nowReply](Lua, "now.lua")

// Now reads the clock of the partition's server.
func (p *Partition) Now(ctx context.Context) (time.Time, error) {
	reply, err := nowScript.Run(ctx, p, None{})
	return reply.Now.Time(), err
}

// Advance moves the clock that scripts see. It is for tests.
func (k *Keyspace) Advance(d time.Duration) { k.skew.Add(d.Milliseconds()) }

// Clock is this machine's time, moved as that of scripts is.
func (k *Keyspace) Clock() time.Time { return time.Now().Add(job.Millis(k.skew.Load()).Duration()) }
