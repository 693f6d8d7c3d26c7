package web

import (
	"encoding/json"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/health"
	"github.com/baton/baton/internal/scaling"
	"github.com/baton/baton/internal/wording"
	"github.com/baton/baton/recurring"
)

const runsPerWorker = 8

type workersPage struct {
	Workers  []workerRow
	Findings []admin.Finding
	Pager    pager
}

type workerRow struct {
	admin.Worker
	Runs []run
	More int
}

func (d *dashboard) workers(r *request) (any, error) {
	offset, err := r.offset()
	if err != nil {
		return nil, err
	}
	var p workersPage
	var workers []admin.Worker
	var g errgroup.Group
	g.Go(func() (err error) { workers, err = d.admin.Workers(r.ctx); return err })
	g.Go(func() (err error) { p.Findings, err = d.admin.Check(r.ctx); return err })
	if err := g.Wait(); err != nil {
		return nil, err
	}
	workers, p.Pager = pageOf(r, workers, offset)
	for _, w := range workers {
		runs := runsOf(time.Now(), w)
		shown := min(len(runs), runsPerWorker)
		p.Workers = append(p.Workers, workerRow{w, runs[:shown], len(runs) - shown})
	}
	return p, nil
}

type recurringPage struct {
	Tasks []taskRow
	Pager pager
}

type taskRow struct {
	recurring.Status
	Gist string
	Late bool
}

func (d *dashboard) recurring(r *request) (any, error) {
	page, err := d.admin.Recurring(r.ctx, r.Param("cursor"), pageSize)
	p := recurringPage{Pager: r.cursorPager(page.After)}
	for _, task := range page.Tasks {
		args, _ := task.Args.(json.RawMessage)
		p.Tasks = append(p.Tasks, taskRow{task, gist(args), health.IsMissed(task, health.Rule{})})
	}
	return p, err
}

type limitsPage struct {
	Limits []admin.Limit
	Pager  pager
}

func (d *dashboard) limits(r *request) (any, error) {
	offset, err := r.offset()
	if err != nil {
		return nil, err
	}
	limits, total, err := d.admin.Limits(r.ctx, offset, pageSize)
	return limitsPage{limits, r.offsetPager(offset, pageSize, total)}, err
}

const changesShown = 15

type poolView struct {
	admin.Pool
	Charts  []chart
	Changes []admin.Scaling // the latest first
}

func (d *dashboard) scaling(r *request) (any, error) {
	pools, err := d.admin.Pools(r.ctx)
	views := make([]poolView, len(pools))
	for i, pool := range pools {
		v := poolView{Pool: pool, Charts: poolCharts(pool, r.Window(), time.Now())}
		for _, s := range slices.Backward(pool.History) {
			if (s.From != s.Replicas || s.Error != "") && len(v.Changes) < changesShown {
				v.Changes = append(v.Changes, s)
			}
		}
		views[i] = v
	}
	return views, err
}

// poolCharts shows the peak of each step, so that a short burst is not lost between two.
func poolCharts(pool admin.Pool, w window, now time.Time) []chart {
	const steps = 120
	step, history := w.length/steps, append(slices.Clip(pool.History), pool.Latest)
	times := make([]time.Time, steps)
	for i := range times {
		times[i] = now.Add(-w.length + time.Duration(i)*step)
	}
	peaks := func(name, colour string, value func(admin.Scaling) int) series {
		s := series{name, colour, wording.Count(value(pool.Latest)), slices.Repeat([]float64{math.NaN()}, steps)}
		for j, decision := range history {
			until := decision.At.Add(scaling.LongestSilence) // a decision stands until the next, unless the controller stopped
			if j+1 < len(history) && history[j+1].At.Before(until) {
				until = history[j+1].At
			}
			for i := max(int(decision.At.Sub(times[0])/step), 0); i < steps && !times[i].After(until); i++ {
				if v := float64(value(decision)); math.IsNaN(s.values[i]) || v > s.values[i] {
					s.values[i] = v
				}
			}
		}
		return s
	}
	return []chart{
		newChart("Replicas", stairs, amounts, times, w,
			peaks("Asked for", "accent", func(s admin.Scaling) int { return s.Replicas }),
			peaks("Needed", "teal", func(s admin.Scaling) int { return s.Needed })),
		newChart("Jobs", stairs, amounts, times, w,
			peaks("Waiting", "accent", func(s admin.Scaling) int { return s.Waiting }),
			peaks("Running", "teal", func(s admin.Scaling) int { return s.Running })),
	}
}
