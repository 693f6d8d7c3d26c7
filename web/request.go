package web

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	"github.com/baton/baton/internal/wording"
)

// pageSize is the length of every list.
const pageSize = 50

// A request is one visit to a page. Templates see it as $, with what the page loaded in Data.
type request struct {
	http  *http.Request
	ctx   context.Context
	query url.Values

	Page, Section, Title string
	Fleet, User          string
	CanAct               bool
	Live                 bool   // the browser keeps the page up to date
	GoOn                 string // where a browser that runs no scripts goes at once
	Notice               string
	Data                 any
}

// Param returns a value from the query string.
func (r *request) Param(name string) string { return r.query.Get(name) }

// With links to this page with some names and values of its query changed.
func (r *request) With(pairs ...any) string { return address(r.Page, maps.Clone(r.query), pairs) }

// link links to a page with the names and values of a query.
func link(page string, pairs ...any) string { return address(page, url.Values{}, pairs) }

func address(page string, query url.Values, pairs []any) string {
	for i := 0; i < len(pairs); i += 2 {
		query.Set(fmt.Sprint(pairs[i]), fmt.Sprint(pairs[i+1]))
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	if len(query) == 0 {
		return page
	}
	return page + "?" + query.Encode()
}

// A pager links to the neighbours of a page of a list.
type pager struct {
	Label          string
	First          string // for a list that only goes forwards
	Previous, Next string
	Anchor         string // the list's element, if it is not at the top of its page
}

func (r *request) offset() (int, error) {
	text := r.Param("offset")
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, badRequest("The offset %.40q is not a whole number from 0 up.", text)
	}
	return int(n), nil
}

func (r *request) offsetPager(offset, size, total int) (p pager) {
	if offset < total {
		p.Label = fmt.Sprintf("%s–%s of %s", wording.Count(offset+1), wording.Count(min(offset+size, total)), wording.Count(total))
	}
	if offset > 0 {
		p.Previous = r.With("offset", max(min(offset, total)-size, 0))
	}
	if offset+size < total {
		p.Next = r.With("offset", offset+size)
	}
	return p
}

// pageOf cuts a page from a list that was read whole.
func pageOf[T any](r *request, all []T, offset int) ([]T, pager) {
	return all[min(offset, len(all)):min(offset+pageSize, len(all))], r.offsetPager(offset, pageSize, len(all))
}

func (r *request) cursorPager(next string) (p pager) {
	if r.Param("cursor") != "" {
		p.First = r.With("cursor", "")
	}
	if next != "" {
		p.Next = r.With("cursor", next)
	}
	return p
}
