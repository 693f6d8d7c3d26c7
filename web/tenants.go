package web

import (
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/admin"
)

// tenantRows are some of the tenants that are paused or running jobs.
type tenantRows struct {
	Rows []admin.Tenant
	Most int // slots that any of them has
}

func rowsOf(shown, all []admin.Tenant) tenantRows {
	rows := tenantRows{Rows: shown}
	for _, tenant := range all {
		rows.Most = max(rows.Most, tenant.Slots)
	}
	return rows
}

type tenantsPage struct {
	tenantRows
	Pager pager
}

func (d *dashboard) tenants(r *request) (any, error) {
	offset, err := r.offset()
	if err != nil {
		return nil, err
	}
	all, err := d.admin.Tenants(r.ctx)
	shown, pager := pageOf(r, all, offset)
	return tenantsPage{rowsOf(shown, all), pager}, err
}

const tenantJobsShown = 15

type tenantPage struct {
	*admin.TenantDetail
	Newest admin.Page
}

func (d *dashboard) tenant(r *request) (any, error) {
	name := r.Param("name")
	var p tenantPage
	var g errgroup.Group
	g.Go(func() (err error) { p.TenantDetail, err = d.admin.Tenant(r.ctx, name); return err })
	g.Go(func() (err error) {
		p.Newest, err = d.admin.Jobs(r.ctx, admin.Filter{Tenant: name}, "", tenantJobsShown)
		return err
	})
	r.Title = name
	err := g.Wait()
	return p, err
}

func (d *dashboard) actOnTenant(r *request) (outcome, error) {
	return r.pauseOrResume(d.admin.PauseTenant, d.admin.ResumeTenant)
}

const tenantsShown = 6

// SomeTenants returns the first few that are paused or running jobs.
func (v fleetView) SomeTenants() tenantRows {
	return rowsOf(v.Tenants[:min(len(v.Tenants), tenantsShown)], v.Tenants)
}
