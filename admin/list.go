package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/worker"
)

// MaxPage is the most that a list returns at once.
const MaxPage = 1000

// searchSlice is how many jobs one call looks at, unless it is asked for more. One whose large arguments are read
// counts for several.
const searchSlice = 400

// ErrInvalid is wrapped by the error for a filter, cursor, limit or action that makes no sense.
var ErrInvalid = errors.New("invalid request")

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

func checkLimit(limit int) error {
	if limit < 1 || limit > MaxPage {
		return invalid("the limit is %d: it must be from 1 to %d", limit, MaxPage)
	}
	return nil
}

// A Page is part of a list of jobs.
type Page struct {
	Jobs []Job `json:"jobs"`
	// Next is the cursor of the next page, and empty after the last. A page may be short or empty and
	// still have one, because a call looks at no more than a thousand jobs.
	Next string `json:"next,omitzero"`
	// Examined is how many jobs the call went through, which shows how a long search is getting on.
	Examined int `json:"-"`
}

// Jobs returns up to limit jobs from a cursor, which is "" at first and then a page's Next. Any page
// costs as little as the first, and jobs that come or go do not shift the others.
//
// Jobs that are yet to run come in the order that they will, and others latest first. With no State the
// running jobs come first, then each other state's. With a Tag or a Tenant the order is newest first, with one
// exception: a State that has over 5,000 jobs, but fewer than the Tenant, keeps its own order.
func (a *Admin) Jobs(ctx context.Context, f Filter, cursor string, limit int) (Page, error) {
	if err := checkLimit(limit); err != nil {
		return Page{}, err
	}
	m, err := a.newMatcher(ctx, f)
	if err != nil {
		return Page{}, err
	}
	if f.Tenant != "" && f.State != "" {
		m.shortcut.forPage(cursor)
	}
	firstShown := []worker.State{worker.Running, worker.Dead, worker.Retrying, worker.Paused, worker.Waiting, worker.Blocked, worker.Throttled, worker.Ready}
	w := &walk{matcher: m, lists: m.listsOf(job.Union(firstShown, States())), jobs: []Job{}, large: map[string]queue.Job{}}
	if err := w.seek(cursor); err != nil {
		return Page{}, err
	}
	if err := w.fill(ctx, limit); err != nil {
		return Page{}, err
	}
	if err := w.addLargeArgs(ctx, w.jobs, w.large); err != nil {
		return Page{}, err
	}
	return Page{w.jobs, w.cursor(), w.examined}, nil
}

// A walk goes through the lists that may hold a filter's jobs, in order.
type walk struct {
	*matcher
	lists []queue.List // those not yet finished
	at    queue.Position

	jobs     []Job                // those found
	large    map[string]queue.Job // the records of those whose arguments have not been read
	examined int

	inState []string // the tenant's jobs in the filter's state, once a shortcut has read them
}

func (w *walk) cursor() string {
	if len(w.lists) == 0 {
		return ""
	}
	return fmt.Sprintf("%s.%d.%s", w.lists[0].State, w.at.Score, w.at.ID)
}

// seek goes to a cursor. The first page starts with the job that the search names, if it names one.
func (w *walk) seek(cursor string) (err error) {
	if cursor == "" {
		if w.byID != nil && w.admits(w.byID) {
			w.jobs = append(w.jobs, w.whole(*w.byID))
		}
		return nil
	}
	state, rest, _ := strings.Cut(cursor, ".")
	score, id, _ := strings.Cut(rest, ".")
	i := slices.IndexFunc(w.lists, func(l queue.List) bool { return string(l.State) == state })
	w.at.Score, err = strconv.ParseInt(score, 10, 64)
	if err != nil || i < 0 || len(id) > job.MaxName {
		return invalid("the cursor %.100q is not from a page of this list: start again without one", cursor)
	}
	w.lists, w.at.ID = w.lists[i:], id
	return nil
}

// fill finds up to limit jobs. It reads on to the following match, so that the last page can be told
// from a full one.
func (w *walk) fill(ctx context.Context, limit int) error {
	for budget, batch := max(searchSlice, limit), limit+1; len(w.lists) > 0 && budget > 0; {
		positions, stored, err := w.read(ctx, batch)
		if err != nil {
			return err
		}
		for _, position := range positions {
			s, exists := stored[position.ID]
			admitted := exists && w.admitsHere(&s)
			// Running jobs have no index by lane, and those of other lanes must not use up the first page.
			if admitted || w.lists[0].State != job.Running {
				budget--
				if budget < 0 {
					return nil
				}
			}
			if admitted {
				job, err := w.summary(ctx, s, w.search != nil)
				if err != nil {
					return err
				}
				if s.Large && job.Args != nil {
					budget -= 5 + len(job.Args)/2048
				}
				if w.search.finds(&job) {
					if len(w.jobs) == limit {
						return nil
					}
					w.add(job, s)
				}
			}
			w.at = position
			w.examined++
		}
		if len(positions) < batch {
			w.lists, w.at = w.lists[1:], queue.Position{}
		} else {
			batch = max(min(budget, MaxPage), 1)
		}
	}
	return nil
}

// admitsHere leaves out a job that has left the list since that was read, and the one that came first by its ID.
func (w *walk) admitsHere(j *queue.Job) bool {
	state := w.lists[0].State
	return w.admits(j) && (state == "" || state == j.State) && (w.byID == nil || w.byID.ID != j.ID)
}

func (w *walk) add(job Job, stored queue.Job) {
	w.jobs = append(w.jobs, job)
	if stored.Large && job.Args == nil {
		w.large[job.ID] = stored
	}
}

func (w *walk) page(ctx context.Context, count int) ([]queue.Position, error) {
	if w.shortcut.whole {
		return w.pageOfWhole(ctx, count)
	}
	return w.store.Page(ctx, w.lists[0], w.at, count)
}

func (w *walk) read(ctx context.Context, count int) ([]queue.Position, map[string]queue.Job, error) {
	positions, err := w.page(ctx, count)
	if err != nil {
		return nil, nil, err
	}
	jobs, err := w.store.Jobs(ctx, queue.IDsAt(positions))
	return positions, jobs, err
}
