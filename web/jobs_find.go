package web

import (
	"strconv"
	"time"

	"github.com/baton/baton/admin"
)

// findFor is how long one request goes on looking for jobs. The browser asks for the rest.
const findFor = 25 * time.Millisecond

// A listing is one request's part of a list of jobs. A filter that few jobs match takes many to fill a page.
type listing struct {
	Jobs            []admin.Job
	Found, Examined int    // since the list's first page
	More            string // the address that carries on, if neither the page is full nor the list ended
	Pager           pager
}

func (d *dashboard) find(r *request, f admin.Filter) (l listing, _ error) {
	cursor := r.Param("cursor")
	if cursor != "" {
		l.Found, _ = strconv.Atoi(r.Param("found")) // these are only shown
		l.Examined, _ = strconv.Atoi(r.Param("examined"))
	}
	if cursor != "" && (l.Found >= pageSize || l.Examined == 0) {
		l.Pager.First = r.Refiltered()
	}
	for began := time.Now(); ; {
		page, err := d.admin.Jobs(r.ctx, f, cursor, pageSize-len(l.Jobs))
		if err != nil {
			return listing{}, err
		}
		l.Jobs, cursor = append(l.Jobs, page.Jobs...), page.Next
		l.Found, l.Examined = l.Found+len(page.Jobs), l.Examined+page.Examined
		next := r.With("cursor", cursor, "found", l.Found, "examined", l.Examined)
		switch {
		case cursor == "":
			return l, nil
		case len(l.Jobs) == pageSize:
			l.Pager.Next = next
			return l, nil
		case time.Since(began) > findFor:
			l.More = next
			return l, nil
		}
	}
}

// Refiltered links to the first page of this list, with some of its filter changed.
func (r *request) Refiltered(pairs ...any) string {
	return r.With(append(pairs, "cursor", "", "found", "", "examined", "")...)
}
