package queue

import (
	"context"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

type walkRequest struct {
	Tenant string // its tag
}

type walkReply struct{ More bool }

var walkScript = script.New[walkRequest, walkReply](Lua, "tenant_walk.lua")

// walkTenant returns once a tenant's pause or resume has reached all its jobs. The sweep would get there too.
func (p *Partition) walkTenant(ctx context.Context, tenant string) error {
	for {
		reply, err := walkScript.Run(ctx, p.Partition, walkRequest{job.TenantTag(tenant)})
		if err != nil || !reply.More {
			return err
		}
	}
}
