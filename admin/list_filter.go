package admin

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/worker"
)

const maxSearch = 1000

// A Filter chooses the jobs that match all of its fields. The zero value matches every job.
type Filter struct {
	State  worker.State
	Queue  string
	Kind   string
	Tag    string
	Tenant string
	Worker string // the ID of the one that is running them

	// Search is words and "quoted phrases", which must all be in a job, in any case: in its arguments, last error,
	// kind, queue, tenant or tags. A number matches only as a whole. After a name and a colon, as in "company: acme",
	// it looks only in the argument of that name, or in the error, kind, queue, tenant, tag or parent.
	// A job's ID finds that job, and then its children.
	Search string
}

func (f Filter) check() error {
	if f.State != "" && !slices.Contains(States(), f.State) {
		return invalid("there is no state %q: the states are %v", f.State, States())
	}
	if len(f.Search) > maxSearch {
		return invalid("the search is %d bytes long, and the limit is %d", len(f.Search), maxSearch)
	}
	if f.Tenant != "" {
		return checkTenant(f.Tenant)
	}
	return nil
}

// A matcher says where a filter's jobs may be, and which they are.
type matcher struct {
	viewer
	filter   Filter
	shortcut shortcut
	search   search
	byID     *queue.Job // the job that the search names
	onlyByID bool       // it has no children to look for
}

func (a *Admin) newMatcher(ctx context.Context, f Filter) (*matcher, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	v, err := a.newViewer(ctx)
	if err != nil {
		return nil, err
	}
	m := &matcher{viewer: v, filter: f, search: parseSearch(f.Search)}
	if m.shortcut, err = m.findShortcut(ctx); err != nil {
		return nil, err
	}
	return m, m.findByID(ctx, strings.ToLower(strings.TrimSpace(f.Search)))
}

func (m *matcher) findByID(ctx context.Context, id string) error {
	found, stored, err := saved.Read(ctx, m.store, id)
	if errors.Is(err, worker.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	steps, err := stored.Steps(ctx)
	found.Result = ""
	m.byID, m.search = &found, search{{value: found.ID}} // the ID of a duplicate leads to its twin
	m.onlyByID = found.Generation == 0 && !slices.ContainsFunc(steps, func(s saved.Step) bool { return s.Spawned > 0 })
	return err
}

// listsOf returns the lists to look in. The states are for a filter that names none.
func (m *matcher) listsOf(states []worker.State) (lists []queue.List) {
	f := m.filter
	switch {
	case m.onlyByID:
		return nil
	case m.shortcut.tag != "" && !m.shortcut.byState:
		return []queue.List{{Tag: m.shortcut.tag}}
	case f.State != "":
		states = []worker.State{f.State}
	case f.Worker != "":
		states = slices.DeleteFunc(states, func(s worker.State) bool { return s != worker.Running })
	}
	for _, state := range states {
		lists = append(lists, queue.List{State: job.State(state), Lanes: job.LaneName{Queue: f.Queue, Kind: f.Kind}})
	}
	return lists
}

// admits judges all of the filter but text to search for.
func (m *matcher) admits(j *queue.Job) bool {
	f := m.filter
	return (f.Worker == "" || f.Worker == j.Worker()) && (f.State == "" || f.State == worker.State(j.State)) &&
		(f.Tenant == "" || f.Tenant == j.Tenant) && (f.Tag == "" || slices.Contains(j.Tags, f.Tag)) &&
		job.LaneName{Queue: f.Queue, Kind: f.Kind}.Covers(j.Name())
}
