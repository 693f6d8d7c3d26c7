package admin

import (
	"context"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/tagged"
)

// A shortcut finds a large tenant's jobs without going through them all.
type shortcut struct {
	tag     string // the shorter list, of the tenant's and the filter's tag's
	byState bool   // the list of the filter's state is shorter still
	whole   bool   // that list is so short that one call reads all its IDs
}

func (m *matcher) findShortcut(ctx context.Context) (shortcut, error) {
	f := m.filter
	if f.Tenant == "" {
		return shortcut{tag: f.Tag}, nil
	}
	jobs := tenantsJobs(m.store, f.Tenant)
	size, err := jobs.Size(ctx)
	if err != nil || size <= tagged.MaxRecords {
		return shortcut{tag: jobs.Tag}, err
	}
	if f.Tag != "" {
		withTag, err := tagged.Set{Store: m.store, Tag: f.Tag}.Size(ctx)
		if withTag < size {
			return shortcut{tag: f.Tag}, err
		}
	}
	if f.Tag != "" || f.State == "" {
		return shortcut{tag: jobs.Tag}, nil
	}
	totals, err := m.store.Totals(ctx)
	inState := totals[job.State(f.State)]
	return shortcut{tag: jobs.Tag, byState: inState < size, whole: inState <= tagged.MaxIDs}, err
}

// forPage keeps to the list that an earlier page was of, whatever has grown since. A cursor starts with its
// list's state, and the tenant's list has none.
func (s *shortcut) forPage(cursor string) {
	if cursor == "" {
		s.byState = s.byState && !s.whole
		return
	}
	s.byState = cursor[0] != '.'
	s.whole = s.whole && !s.byState
}

// pageOfWhole is queue.Store.Page of the tenant's list, less the jobs that are in other states than the filter's.
func (w *walk) pageOfWhole(ctx context.Context, count int) (page []queue.Position, err error) {
	if w.inState == nil {
		w.inState, err = tenantsJobs(w.store, w.filter.Tenant).In(ctx, job.State(w.filter.State))
	}
	for _, id := range w.inState {
		if len(page) < count && (w.at.ID == "" || id < w.at.ID) {
			page = append(page, queue.Position{ID: id})
		}
	}
	return page, err
}
