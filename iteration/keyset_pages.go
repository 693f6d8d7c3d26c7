package iteration

import (
	"context"
	"sync"

	"github.com/baton/baton/internal/sqlstore"
)

// keysetPages reads the rows of a keyset a page at a time.
type keysetPages[T any] struct {
	keyset *sqlstore.Keyset
	size   int
	fields func(*T) []any
	ahead  bool // read each page while the one before it is handled
}

func (p keysetPages[T]) scan(ctx context.Context, after []sqlstore.KeyValue, yield func(row *T, key []sqlstore.KeyValue, last bool) bool) error {
	var reader sync.WaitGroup
	defer reader.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var next *sqlstore.Page[T] // the reader's, until it has been waited for
	for {
		reader.Wait()
		page := next
		next = nil
		if page == nil {
			var err error
			page, err = p.read(ctx, after)
			if err != nil {
				return err
			}
		}

		more := len(page.Rows) > p.size
		if more {
			after = page.Key(p.size - 1)
		}
		if more && p.ahead {
			reader.Go(func() { next = p.tryRead(ctx, after) })
		}
		for i := range min(p.size, len(page.Rows)) {
			if !yield(&page.Rows[i], page.Key(i), i == len(page.Rows)-1) {
				return nil
			}
		}
		if !more {
			return nil
		}
	}
}

// read asks for one more row, which shows whether another page follows, and that it does not begin with a tie.
func (p keysetPages[T]) read(ctx context.Context, after []sqlstore.KeyValue) (*sqlstore.Page[T], error) {
	return sqlstore.ReadPage(ctx, p.keyset, after, p.size+1, p.fields)
}

// tryRead returns nil after an error or a panic, and the page is then read again in its turn. So a failure
// comes after the rows before it, on the loop's goroutine, and never from running into a unit's locks.
func (p keysetPages[T]) tryRead(ctx context.Context, after []sqlstore.KeyValue) *sqlstore.Page[T] {
	defer func() { _ = recover() }()
	page, err := p.read(ctx, after)
	if err != nil {
		return nil
	}
	return page
}
