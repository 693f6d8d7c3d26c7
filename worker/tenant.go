package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
)

// Tenant names the argument that says whose job it is: a text or a whole number, which must not be empty or zero.
// Tenants take turns within a queue and a priority, and the kind's loops give way as under [GivesWay].
// Finalisers, and children whose kinds name no tenant, have the job's.
func Tenant(field string) KindOption {
	return kindOption(func(d *definition) error {
		d.data.TenantBy, d.policy.GivesWay = field, true
		if field == "" {
			return errors.New("the field given to Tenant is empty")
		}
		return nil
	})
}

func (d *definition) checkTenant() error {
	if field := d.data.TenantBy; field != "" && slices.Contains(d.data.Secret, field) {
		return fmt.Errorf("the field %q is the tenant, which pages and listings show: it cannot be Secret", field)
	}
	return nil
}

// Weight lets the job's tenant take n turns for each one of a tenant of weight 1, and hold n times as many
// slots. It is from 1, the default, to 100. Children of the same tenant inherit it.
func Weight(n int) EnqueueOption {
	return enqueueOption(func(e *job.EnqueueOptions) { e.Weight = &n })
}

// GivesWay lets a running loop of this kind give its slot to a job that finds none free, if that job has a
// higher priority, or the loop's tenant holds more than its share. The loop stops at a boundary, spends no
// attempt, and resumes there. It first runs for [Config.LeastRun].
func GivesWay() KindOption {
	return kindOption(func(d *definition) error {
		d.policy.GivesWay = true
		return nil
	})
}

// PauseTenant holds a tenant's jobs, and those enqueued later, until [Client.ResumeTenant]. Running ones stop at
// their next boundary. It goes through the tenant's jobs, and if ctx ends first the workers finish that.
func (c *Client) PauseTenant(ctx context.Context, tenant string) error {
	return bridge.Store(c).PauseTenant(ctx, tenant, true)
}

// ResumeTenant undoes [Client.PauseTenant]. Jobs that were paused on their own stay so.
func (c *Client) ResumeTenant(ctx context.Context, tenant string) error {
	return bridge.Store(c).PauseTenant(ctx, tenant, false)
}
