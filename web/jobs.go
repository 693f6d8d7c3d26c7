package web

import (
	"cmp"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

type jobsPage struct {
	admin.Page
	Filter        admin.Filter
	Counts        map[worker.State]admin.Count // nil if the filter is one that cannot be counted
	Tenant        *admin.TenantDetail          // if the filter is a tenant, and at most a state besides
	Queues, Kinds []string
	Actions       []admin.Action
	Pager         pager
}

// tabs are all the states, with those that people look at most first.
var tabs = job.Union([]worker.State{
	worker.Running, worker.Ready, worker.Scheduled, worker.Retrying, worker.Dead,
}, admin.States())

func (r *request) filter() admin.Filter {
	return admin.Filter{
		State: worker.State(r.Param("state")), Queue: r.Param("queue"), Kind: r.Param("kind"), Tenant: r.Param("tenant"),
		Tag: strings.TrimSpace(r.Param("tag")), Search: strings.TrimSpace(r.Param("q")),
	}
}

func (d *dashboard) jobs(r *request) (any, error) {
	f := r.filter()
	var page admin.Page
	var overview *admin.Overview
	var tenant *admin.TenantDetail
	var g errgroup.Group
	if f.Tenant != "" && f == (admin.Filter{Tenant: f.Tenant, State: f.State}) {
		g.Go(func() (err error) { tenant, err = d.admin.Tenant(r.ctx, f.Tenant); return err })
	}
	g.Go(func() (err error) { page, err = d.admin.Jobs(r.ctx, f, r.Param("cursor"), pageSize); return err })
	g.Go(func() (err error) { overview, err = d.admin.Overview(r.ctx); return err })
	if err := g.Wait(); err != nil {
		return nil, err
	}
	p := jobsPage{Page: page, Filter: f, Tenant: tenant, Pager: r.cursorPager(page.Next), Queues: []string{f.Queue}, Kinds: []string{f.Kind}}
	if tenant != nil {
		p.Counts = tenant.Jobs
	} else if f.Tenant == "" && f.Tag == "" && f.Search == "" {
		p.Counts = countsOf(overview, f)
	}
	for _, q := range overview.Queues {
		p.Queues = append(p.Queues, q.Name)
		for _, k := range q.Kinds {
			p.Kinds = append(p.Kinds, k.Name)
		}
	}
	p.Queues, p.Kinds = choices(p.Queues), choices(p.Kinds)
	if f.State != "" && r.CanAct && len(page.Jobs) > 0 {
		p.Actions = admin.ActionsFor(f.State)
	}
	r.Live = f.Search == "" // a search reads thousands of jobs
	return p, nil
}

func choices(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// countsOf counts the jobs of a filter's queue and kind.
func countsOf(o *admin.Overview, f admin.Filter) map[worker.State]admin.Count {
	counts := map[worker.State]admin.Count{}
	for _, q := range o.Queues {
		for _, k := range q.Kinds {
			if (f.Queue == "" || f.Queue == q.Name) && (f.Kind == "" || f.Kind == k.Name) {
				for state, n := range k.Jobs {
					counts[state] = admin.Count{N: counts[state].N + n}
				}
			}
		}
	}
	return counts
}

const rowErrorsShown = 10

type jobPage struct {
	*admin.Detail
	Current    progress.Step
	Faulty     []progress.Step // those with row errors
	ErrorsStep string
	RowErrors  []progress.RowError
	Pager      pager
}

func (d *dashboard) job(r *request) (any, error) {
	offset, err := r.offset()
	if err != nil {
		return nil, err
	}
	job, err := d.admin.Job(r.ctx, r.Param("id"))
	if err != nil {
		return nil, err
	}
	slices.Reverse(job.Timeline)
	r.Title = cmp.Or(job.Kind, r.Title)
	p := jobPage{Detail: job, Current: job.Progress.Current()}
	p.Faulty = slices.DeleteFunc(slices.Clone(job.Progress.Steps), func(s progress.Step) bool { return s.Errors == 0 })
	if len(p.Faulty) > 0 {
		step := p.Faulty[max(slices.IndexFunc(p.Faulty, func(s progress.Step) bool { return s.Name == r.Param("step") }), 0)]
		p.ErrorsStep, p.Pager = step.Name, r.offsetPager(offset, rowErrorsShown, int(step.Errors))
		p.RowErrors, err = d.admin.RowErrors(r.ctx, job.ID, step.Name, offset, rowErrorsShown)
	}
	return p, err
}

func (d *dashboard) report(w http.ResponseWriter, r *request) error {
	job, err := d.admin.Job(r.ctx, r.Param("id"))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": "errors-" + job.ID + ".csv"}))
	_, _ = io.WriteString(w, "\ufeff") // without it Excel assumes a legacy encoding
	if err := d.admin.WriteReport(r.ctx, w, job.ID); err != nil {
		d.Logger.Error("dashboard report cut short", "job", job.ID, "error", err)
		panic(http.ErrAbortHandler) // the download must fail, not look complete
	}
	return nil
}
