package queue

import (
	"context"
	"errors"
	"strings"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// Hold is what is asked of a running job whose tenant is paused: to go back to its queue, where it is held.
const Hold job.Action = "hold"

type pauseTenantRequest struct {
	script.Sequence
	Tenant string // its tag
	Paused bool
}

var pauseTenantScript = script.New[pauseTenantRequest, script.None](Lua, "tenant_pause.lua")

// PauseTenant holds or releases a tenant's jobs. Every partition is told before any is gone through.
func (s *Store) PauseTenant(ctx context.Context, tenant string, paused bool) error {
	if err := job.CheckName("the tenant", tenant); err != nil {
		return err
	}
	var errs []error
	var told []*Partition
	for _, p := range s.Partitions {
		sequence := script.NewSequence()
		_, err := pauseTenantScript.RunDurably(ctx, p.Partition, pauseTenantRequest{sequence.Take(), job.TenantTag(tenant), paused})
		if err == nil {
			told = append(told, p)
		}
		errs = append(errs, err)
	}
	for _, p := range told {
		errs = append(errs, p.walkTenant(ctx, tenant))
	}
	return errors.Join(errs...)
}

// PausedTenants returns the names of the paused tenants, sorted.
func (s *Store) PausedTenants(ctx context.Context) ([]string, error) {
	tenants, err := s.members(ctx, "tenants:paused")
	for i, tag := range tenants {
		tenants[i] = strings.TrimPrefix(tag, job.TenantMark)
	}
	return tenants, err
}
