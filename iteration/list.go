package iteration

import (
	"context"
	"fmt"
	"reflect"

	"github.com/baton/baton/internal/digest"
	"github.com/baton/baton/internal/run"
)

// A list is the items of a Slice or of Pages, which resume by position. A slice is its only page.
type list[T any] struct {
	scope  *scope // nil if the list need not stay the same
	source string // for errors
	keyed  string // the source to use instead
	cursor reflect.Type
	direct bool // the loop stores this list's own cursor

	before int      // items in the pages before, or -1 if that is not known
	page   *entry   // the one being read
	left   []*entry // earlier pages that no cursor has passed yet
	pieces []string // of the roster, written in this run
}

func newList[T, C any](ctx context.Context, after *C, source, keyed string) *list[T] {
	s := scopeOf(ctx)
	l := &list[T]{scope: s, source: source, keyed: keyed, cursor: reflect.TypeFor[C]()}
	l.direct = s != nil && s.cursor == l.cursor
	if after != nil || !l.direct {
		l.before = -1
	}
	return l
}

// enter comes before the first item of a page is given. It fails unless the page is what it was in earlier
// runs or has only grown at its end, and otherwise puts it on record.
func (l *list[T]) enter(ctx context.Context, at PageCursor, items []T) error {
	if at.Done < 0 || at.Done > len(items) {
		return l.changed(fmt.Sprintf("%d were done", at.Done), len(items))
	}
	if l.scope == nil {
		return nil
	}
	l.leavePage()
	digester := digest.New[T]()
	sum := digester.List(items)
	e, changed, err := l.scope.find(ctx, visit{l.cursor, at.Token, at.Done > 0}, func(old fingerprint) bool {
		if old.Count >= len(items) {
			return old.Count == len(items) && old.Sum == sum
		}
		return old.Count > 0 && old.Sum == digester.List(items[:old.Count])
	})
	if err != nil {
		return err
	}
	if changed != nil {
		return l.changed(fmt.Sprintf("it had %d", changed.Count), len(items))
	}
	known := 0
	switch {
	case at.Token == "" && l.direct:
		l.before = 0
	case l.before < 0 && e.stored:
		l.before = e.Before
	}
	if e.Before == l.before {
		known = e.Count
	}
	if known == len(items) {
		l.page = e
		return nil
	}
	l.page, e.fingerprint = e, fingerprint{Count: len(items), Sum: sum, Before: l.before, Since: e.Since}
	return l.record(digester, at.Token, items, known)
}

// record commits the page's fingerprint, and the roster of its items from an index on.
func (l *list[T]) record(digester *digest.Digester[T], token string, items []T, from int) error {
	all, last := l.scope.fingerprints, func(*run.Commit) {}
	for offset, piece := range rosterPieces(digester, token, items, l.before, from) {
		if offset > l.before+from {
			if err := all.run.Commits().Write(last); err != nil {
				return err
			}
		}
		name := pieceName(l.scope, offset)
		l.pieces = append(l.pieces, name)
		last = func(c *run.Commit) { c.SaveRoster(all.step.Name, name, piece) }
	}
	return all.commit(l.page, last)
}

func (l *list[T]) leavePage() {
	if l.page == nil {
		return
	}
	if l.before >= 0 {
		l.before += l.page.Count
	}
	l.left, l.page = append(l.left, l.page), nil
}

// takeLeft returns the fingerprints of the finished pages, which the next item's cursor passes.
func (l *list[T]) takeLeft() (left []*entry) {
	left, l.left = l.left, nil
	return left
}

// end comes after the last item has been given.
func (l *list[T]) end() {
	if l.page != nil {
		l.page.pieces = l.pieces
		l.leavePage()
		l.scope.end(l.takeLeft()...)
	}
}

// changed is retried like any error, since a deploy or a change of the data may mend it.
func (l *list[T]) changed(then string, now int) error {
	return fmt.Errorf("the items of its %s have changed since an earlier run (%s, and it now has %d), so to resume by position could skip "+
		"or repeat some. Its progress is kept: use iteration.%s instead and retry the job, or restart it", l.source, then, now, l.keyed)
}
