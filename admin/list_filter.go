package admin

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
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
	// Search is a job's whole ID, or else text in its last error or its arguments, in any case.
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
	needles  []string   // the search in lower case, as it is and as JSON spells it
	byID     *queue.Job // the job that the search names
}

func (a *Admin) newMatcher(ctx context.Context, f Filter) (*matcher, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	v, err := a.newViewer(ctx)
	if err != nil {
		return nil, err
	}
	m := &matcher{viewer: v, filter: f}
	if m.shortcut, err = m.findShortcut(ctx); err != nil {
		return nil, err
	}
	search := strings.ToLower(strings.TrimSpace(f.Search))
	if search == "" {
		return m, nil
	}
	job, err := a.store.Job(ctx, search)
	switch {
	case err == nil:
		job.Result, m.byID = "", &job
	case errors.Is(err, worker.ErrNotFound):
		spelled, _ := json.Marshal(search) // a string always encodes
		m.needles = []string{search, string(spelled[1 : len(spelled)-1])}
	default:
		return nil, err
	}
	return m, nil
}

// listsOf returns the lists to look in. The states are for a filter that names none.
func (m *matcher) listsOf(states []worker.State) (lists []queue.List) {
	f := m.filter
	switch {
	case m.byID != nil:
		return nil
	case m.shortcut.tag != "" && !m.shortcut.byState:
		return []queue.List{{Tag: m.shortcut.tag}}
	case f.State != "":
		states = []worker.State{f.State}
	}
	for _, state := range states {
		lists = append(lists, queue.List{State: job.State(state), Lanes: job.LaneName{Queue: f.Queue, Kind: f.Kind}})
	}
	return lists
}

// admits judges all of the filter but text to search for.
func (m *matcher) admits(j *queue.Job) bool {
	f := m.filter
	return (m.byID == nil || m.byID.ID == j.ID) && (f.State == "" || f.State == worker.State(j.State)) &&
		(f.Tenant == "" || f.Tenant == j.Tenant) && (f.Tag == "" || slices.Contains(j.Tags, f.Tag)) &&
		job.LaneName{Queue: f.Queue, Kind: f.Kind}.Covers(j.Name())
}

// finds searches what is shown rather than what is stored, or a secret could be guessed letter by letter.
func (m *matcher) finds(job *Job) bool {
	if m.needles == nil {
		return true
	}
	text := strings.ToLower(job.Error + "\n" + string(job.Args))
	return slices.ContainsFunc(m.needles, func(needle string) bool { return strings.Contains(text, needle) })
}
