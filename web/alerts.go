package web

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/admin"
)

// dismiss is the action that forgets a monitor or an autoscaler.
const dismiss admin.Action = "dismiss"

type alertsPage struct {
	*admin.Alerts
	Health verdict
	Pager  pager
}

func (d *dashboard) alerts(r *request) (any, error) {
	offset, err := r.offset()
	if err != nil {
		return nil, err
	}
	var p alertsPage
	var conditions []admin.Condition
	var g errgroup.Group
	g.Go(func() (err error) { p.Alerts, err = d.admin.Alerts(r.ctx); return err })
	g.Go(func() (err error) { conditions, err = d.admin.Conditions(r.ctx); return err })
	if err := g.Wait(); err != nil {
		return nil, err
	}
	p.Health = verdictOn(conditions)
	p.Health.Reasons, p.Pager = pageOf(r, p.Health.Reasons, offset)
	return p, nil
}

func (d *dashboard) dismissMonitor(r *request) (outcome, error) {
	return r.dismiss(d.admin.DismissMonitor)
}

func (d *dashboard) dismissPool(r *request) (outcome, error) { return r.dismiss(d.admin.DismissPool) }

func (r *request) dismiss(forget func(ctx context.Context, name string) error) (outcome, error) {
	if r.action() != dismiss {
		return outcome{}, badRequest("This can only be dismissed.")
	}
	return outcome{}, forget(r.ctx, r.field("name"))
}
