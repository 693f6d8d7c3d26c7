package web

import (
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/durations"
	"github.com/baton/baton/internal/health"
	"github.com/baton/baton/internal/wording"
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
	fleet, err := d.viewFleet(r, admin.Lane{})
	if err != nil {
		return nil, err
	}
	p, recent := overviewPage{fleetView: fleet}, fleet.health.Recent
	p.Health = verdictOn(p.health.Conditions)
	p.Health.shorten(maxReasons, "alerts")
	p.Health.Summary = fmt.Sprintf("%s completed in the last %s, and %s of runs failed.", wording.Plural(recent.Completed, "job"), durations.Spell(health.Window), wording.Percent(recent.FailureRate()))

	runs := runsOf(time.Now(), p.health.Workers...)
	p.Deploy = deploy(runs, p.health.Workers)
	for _, w := range p.health.Workers {
		p.Slots += w.Concurrency
	}
	runs = append(orphanRuns(p.health.Orphans), runs...)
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
