package web

import (
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/worker"
)

type jobsPage struct {
	listing
	Filter        admin.Filter
	Counts        map[worker.State]admin.Count // nil if the filter is one that cannot be counted
	Tenant        *admin.TenantDetail          // if the filter is a tenant, and at most a state besides
	Queues, Kinds []string
	Actions       []admin.Action
}

// tabs are all the states, with those that people look at most first.
var tabs = job.Union([]worker.State{
	worker.Running, worker.Ready, worker.Scheduled, worker.Retrying, worker.Dead,
}, admin.States())

func (r *request) filter() admin.Filter {
	return admin.Filter{
		State: worker.State(r.Param("state")), Queue: r.Param("queue"), Kind: r.Param("kind"), Tenant: r.Param("tenant"), Worker: r.Param("worker"),
		Tag: strings.TrimSpace(r.Param("tag")), Search: strings.TrimSpace(r.Param("q")),
	}
}

func (d *dashboard) jobs(r *request) (any, error) {
	f := r.filter()
	var found listing
	var overview *admin.Overview
	var tenant *admin.TenantDetail
	var g errgroup.Group
	if f.Tenant != "" && f == (admin.Filter{Tenant: f.Tenant, State: f.State}) {
		g.Go(func() (err error) { tenant, err = d.admin.Tenant(r.ctx, f.Tenant); return err })
	}
	g.Go(func() (err error) { found, err = d.find(r, f); return err })
	g.Go(func() (err error) { overview, err = d.admin.Overview(r.ctx); return err })
	if err := g.Wait(); err != nil {
		return nil, err
	}
	p := jobsPage{listing: found, Filter: f, Tenant: tenant, Queues: []string{f.Queue}, Kinds: []string{f.Kind}}
	if tenant != nil {
		p.Counts = tenant.Jobs
	} else if f == (admin.Filter{State: f.State, Queue: f.Queue, Kind: f.Kind}) {
		p.Counts = countsOf(overview, f)
	}
	for _, q := range overview.Queues {
		p.Queues = append(p.Queues, q.Name)
		for _, k := range q.Kinds {
			p.Kinds = append(p.Kinds, k.Name)
		}
	}
	p.Queues, p.Kinds = choices(p.Queues), choices(p.Kinds)
	if f.State != "" && r.CanAct && (found.Found > 0 || found.More != "") {
		p.Actions = admin.ActionsFor(f.State)
	}
	r.Live = f.Search == "" && found.More == "" // a search reads thousands of jobs
	if len(found.Jobs) == 0 {
		r.GoOn = found.More
	}
	return p, nil
}

// Narrowed reports whether the filter is more than a state.
func (p jobsPage) Narrowed() bool { return p.Filter != admin.Filter{State: p.Filter.State} }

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
