package admin

import (
	"cmp"
	"context"
	"slices"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/tagged"
	"github.com/baton/baton/worker"
)

// A Tenant is one value of the argument that kinds name with worker.Tenant.
type Tenant struct {
	Name   string `json:"name"`
	Paused bool   `json:"paused"`
	Slots  int    `json:"slots"` // how many of its jobs are running
}

// Tenants returns those of an [Overview], without counting any job that is not running.
func (a *Admin) Tenants(ctx context.Context) ([]Tenant, error) {
	_, running, err := a.store.Workers(ctx)
	if err != nil {
		return nil, err
	}
	paused, err := a.store.PausedTenants(ctx)
	return activeTenants(running, paused), err
}

// activeTenants returns those that are paused or running jobs, in the order of [Overview].
func activeTenants(running []queue.RunningJob, paused []string) []Tenant {
	slots := map[string]int{}
	for _, j := range running {
		slots[j.Tenant]++
	}
	delete(slots, "")
	tenants := []Tenant{}
	for _, name := range paused {
		tenants = append(tenants, Tenant{name, true, slots[name]})
		delete(slots, name)
	}
	for name, n := range slots {
		tenants = append(tenants, Tenant{name, false, n})
	}
	slices.SortFunc(tenants[len(paused):], func(a, b Tenant) int { return cmp.Or(b.Slots-a.Slots, cmp.Compare(a.Name, b.Name)) })
	return tenants
}

// PausedTenants returns the names of those that are.
func (o *Overview) PausedTenants() (names []string) {
	for _, tenant := range o.Tenants {
		if tenant.Paused {
			names = append(names, tenant.Name)
		}
	}
	return names
}

// A Count is a number of jobs.
type Count struct {
	N       int64 `json:"n"`
	AtLeast bool  `json:"at_least,omitzero"` // there may be more than N
}

// A TenantDetail is a tenant, with its jobs counted.
type TenantDetail struct {
	Tenant
	Total int64                  `json:"total"` // always exact
	Jobs  map[worker.State]Count `json:"jobs"`  // leaves out the states that are known to have none
}

// Bounded reports whether any count is only a lower bound.
func (d *TenantDetail) Bounded() bool {
	return slices.ContainsFunc(States(), func(state worker.State) bool { return d.Jobs[state].AtLeast })
}

// Tenant counts a tenant's jobs by state. A name that was never used has none.
//
// Every count is exact if the tenant has up to a thousand jobs. Past that, so are those of the states in which the
// whole fleet has fewest jobs, up to 5,000 in all, and any that follow from the total. The rest are lower bounds.
func (a *Admin) Tenant(ctx context.Context, name string) (*TenantDetail, error) {
	if err := checkTenant(name); err != nil {
		return nil, err
	}
	paused, err := a.store.PausedTenants(ctx)
	if err != nil {
		return nil, err
	}
	total, counts, err := tenantsJobs(a.store, name).Count(ctx)
	if err != nil {
		return nil, err
	}
	d := &TenantDetail{Tenant{name, slices.Contains(paused, name), int(counts[job.Running].Least)}, total, map[worker.State]Count{}}
	for state, n := range counts {
		if n.Most > 0 {
			d.Jobs[worker.State(state)] = Count{n.Least, n.Least < n.Most}
		}
	}
	return d, nil
}

// PauseTenant holds a tenant's jobs, as worker.Client.PauseTenant does.
func (a *Admin) PauseTenant(ctx context.Context, name string) error {
	if err := checkTenant(name); err != nil {
		return err
	}
	return a.client.PauseTenant(ctx, name)
}

// ResumeTenant undoes [Admin.PauseTenant].
func (a *Admin) ResumeTenant(ctx context.Context, name string) error {
	if err := checkTenant(name); err != nil {
		return err
	}
	return a.client.ResumeTenant(ctx, name)
}

func checkTenant(name string) error {
	if err := job.CheckName("the tenant's name", name); err != nil {
		return invalid("%v", err)
	}
	return nil
}

func tenantsJobs(store *queue.Store, name string) tagged.Set {
	return tagged.Set{Store: store, Tag: job.TenantTag(name)}
}
