package web

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/job"
)

// A fleetView is the counts of a fleet, and what one lane of it did in the chosen window.
type fleetView struct {
	*admin.Overview
	health *admin.Health
	totals admin.Totals
	Stats  admin.Stats
	Charts []chart
}

// A laneRow is a queue, or a kind in one.
type laneRow struct {
	admin.Lane
	admin.Load
	Paused bool
	Stats  admin.Stats
}

func (d *dashboard) viewFleet(r *request, lane admin.Lane) (v fleetView, err error) {
	var periods []admin.Stats
	var g errgroup.Group
	w := r.Window()
	g.Go(func() (err error) { v.health, err = d.admin.Health(r.ctx); return err })
	g.Go(func() (err error) { v.totals, err = d.admin.Totals(r.ctx, w.length); return err })
	g.Go(func() (err error) { periods, err = d.admin.Series(r.ctx, lane, w.length, w.step); return err })
	if err := g.Wait(); err != nil {
		return v, err
	}
	v.Overview, v.Stats = v.health.Overview, v.totals.Of(lane)
	v.Charts = activity(periods, v.Stats, w)
	return v, nil
}

// QueueRows returns the queues that have jobs or workers, or had runs.
func (v fleetView) QueueRows() []laneRow {
	rows := map[string]laneRow{}
	for _, lane := range v.totals.Lanes() {
		rows[lane.Queue] = laneRow{Lane: admin.Lane{Queue: lane.Queue}}
	}
	for _, q := range v.Queues {
		rows[q.Name] = laneRow{Lane: admin.Lane{Queue: q.Name}, Load: q.Load, Paused: q.Paused}
	}
	return v.withStats(rows)
}

func (v fleetView) kindRows(queue string) []laneRow {
	rows := map[string]laneRow{}
	for _, lane := range v.totals.Lanes() {
		if lane.Queue == queue {
			rows[lane.Kind] = v.idleRow(lane)
		}
	}
	if i := slices.IndexFunc(v.Queues, func(q admin.Queue) bool { return q.Name == queue }); i >= 0 {
		for _, k := range v.Queues[i].Kinds {
			rows[k.Name] = laneRow{Lane: admin.Lane{Queue: queue, Kind: k.Name}, Load: k.Load}
		}
	}
	return v.withStats(rows)
}

func (v fleetView) idleRow(lane admin.Lane) laneRow {
	return laneRow{Lane: lane, Load: admin.Load{Workers: v.WorkersOf(lane)}}
}

// Trouble words the conditions of queues: of all, or of those and the kind that the page is about.
func (v fleetView) Trouble(r *request) verdict {
	queue, kind := r.Param("name"), r.Param("kind")
	trouble := verdictOn(slices.DeleteFunc(slices.Clone(v.health.Conditions), func(c admin.Condition) bool {
		return c.Queue == "" || queue != "" && c.Queue != queue || kind != "" && c.Kind != "" && c.Kind != kind
	}))
	trouble.shorten(maxReasons, "alerts")
	return trouble
}

func (v fleetView) withStats(byName map[string]laneRow) (rows []laneRow) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		row := byName[name]
		row.Stats = v.totals.Of(row.Lane)
		rows = append(rows, row)
	}
	return rows
}

func (d *dashboard) queues(r *request) (any, error) { return d.viewFleet(r, admin.Lane{}) }

type queuePage struct {
	fleetView
	Row   laneRow // the queue, or the chosen kind in it
	Kinds []laneRow
}

func (d *dashboard) queue(r *request) (any, error) {
	lane := admin.Lane{Queue: r.Param("name"), Kind: r.Param("kind")}
	if job.CheckName("queue", lane.Queue) != nil {
		return nil, fault{http.StatusNotFound, fmt.Sprintf("There is no queue %.200q.", lane.Queue)}
	}
	v, err := d.viewFleet(r, lane)
	if err != nil {
		return nil, err
	}
	p := queuePage{v, laneRow{Lane: lane}, v.kindRows(lane.Queue)}
	for _, row := range v.QueueRows() {
		if row.Queue == lane.Queue {
			p.Row = row
		}
	}
	r.Title = lane.Queue
	if lane.Kind != "" {
		r.Title, p.Row.Lane, p.Row.Load = lane.Kind, lane, v.idleRow(lane).Load
		p.Kinds = slices.DeleteFunc(p.Kinds, func(row laneRow) bool { return row.Kind != lane.Kind })
		if len(p.Kinds) > 0 {
			p.Row.Load = p.Kinds[0].Load
		}
	}
	return p, nil
}
