package web

import (
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/admin"
)

type tenantsPage struct {
	*admin.Overview
	Rows  []admin.Tenant
	Pager pager
}

func (d *dashboard) tenants(r *request) (any, error) {
	offset, err := r.offset()
	if err != nil {
		return nil, err
	}
	overview, err := d.admin.Overview(r.ctx)
	if err != nil {
		return nil, err
	}
	p := tenantsPage{Overview: overview}
	p.Rows, p.Pager = pageOf(r, overview.Tenants, offset)
	return p, nil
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
func (v fleetView) SomeTenants() []admin.Tenant { return v.Tenants[:min(len(v.Tenants), tenantsShown)] }
