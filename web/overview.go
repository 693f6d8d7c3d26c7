package web

import (
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

const overviewRuns = 6

type overviewPage struct {
	fleetView
	Health, Deploy verdict
	Slots          int
	Runs           []runProgress
}

type runProgress struct {
	run
	Step progress.Step
}

func (d *dashboard) overview(r *request) (any, error) {
	var (
		p       overviewPage
		workers []admin.Worker
		lately  admin.Totals
		alerts  *admin.Alerts
		g       errgroup.Group
	)
	g.Go(func() (err error) { p.fleetView, err = d.viewFleet(r, admin.Lane{}); return err })
	g.Go(func() (err error) { workers, err = d.admin.Workers(r.ctx); return err })
	g.Go(func() (err error) { lately, err = d.admin.Totals(r.ctx, recent); return err })
	g.Go(func() (err error) { alerts, err = d.admin.Alerts(r.ctx); return err })
	if err := g.Wait(); err != nil {
		return nil, err
	}
	runs := runsOf(time.Now(), workers...)
	p.Health, p.Deploy = health(p.Overview, lately, alerts, runs), deploy(runs, workers)
	for _, w := range workers {
		p.Slots += w.Concurrency
	}
	for _, run := range runs[:min(len(runs), overviewRuns)] {
		shown := runProgress{run: run}
		if report, err := progress.Read(r.ctx, d.admin.Client(), run.ID); err == nil {
			shown.Step = report.Current()
		} else if !errors.Is(err, worker.ErrNotFound) {
			return nil, err
		}
		p.Runs = append(p.Runs, shown)
	}
	return p, nil
}
